"""A DAG in another language: a program that answers Airflow 3.4's DAG processor as a Go bundle does."""

import hashlib
import json
import socket
import struct
import sys

COORDINATORS = {"go": {"classpath": "airflow.sdk.coordinators.executable.ExecutableCoordinator"}}


def pack(file, serialized_dag):
    """Writes the program, with the metadata and the trailer by which Airflow knows it."""
    from airflow.sdk.execution_time.schema.versions import get_bundle

    answer = file.with_name(f"{file.name}.answer")
    answer.write_text(json.dumps(serialized_dag))
    program = f'#!/bin/sh\nexec {sys.executable} -P {__file__} {answer} "$@"\n'.encode()
    sdk = {"language": "go", "supervisor_schema_version": get_bundle().versions[0].value}
    metadata = json.dumps({"sdk": sdk, "dags": {serialized_dag["dag"]["dag_id"]: {}}}).encode()
    trailer = struct.pack("<III32s12x8s", 0, len(metadata), 1, hashlib.sha256(program).digest(), b"AFBNDL01")
    file.write_bytes(program + metadata + trailer)
    file.chmod(0o755)


def serve(answer, *addresses):
    import msgspec

    comm, _logs = (
        socket.create_connection(("127.0.0.1", int(each.rpartition(":")[2]))) for each in addresses
    )
    stream = comm.makefile("rb")
    request = msgspec.msgpack.decode(stream.read(int.from_bytes(stream.read(4), "big")))[1]
    with open(answer) as file:  # noqa: PTH123
        dags = [{"data": json.load(file)}]
    result = {"type": "DagFileParsingResult", "fileloc": request["file"], "serialized_dags": dags}
    frame = msgspec.msgpack.encode([1, result])
    comm.sendall(len(frame).to_bytes(4, "big") + frame)
    stream.read(4)


if __name__ == "__main__":
    serve(*sys.argv[1:])
