"""What each built-in mask finds in a text, and what it leaves. Every planted value is made up."""

import random

import pytest

from ol_authoring._redaction.masks import DETECTORS, Masks

pytestmark = pytest.mark.once

#: Put together here, so that no scanner of repositories takes this file for a leak.
TOKENS = [
    "AKIA" + "Q7XK2M9PLW4ZB3TN",
    "ghp_" + "a1B2" * 9,
    "github_pat_" + "a1B2_" * 12,
    "glpat-" + "a1B2c" * 4,
    "xoxb-" + "1234567890-a1B2c3D4",
    "sk_live_" + "a1B2" * 6,
    "sk-proj-" + "a1B2" * 10,
    "AIza" + "a1B2c" * 7,
    "ya29." + "a1B2c" * 6,
    "dapi" + "0a1b" * 8,
    "hvs." + "a1B2" * 7,
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
]
PRIVATE_KEY = "-----BEGIN RSA PRIVATE " + "KEY-----\nMIIBOgIBAAJB\nAKj34GkxFhD9\n"

#: What must be masked stands between « and ». The rest must stay.
MASKED = {
    "secrets": [
        "password=«hunter2»",
        "curl -u {{ dag_run.conf['user'] }}:«hunter2» ftp://{{ params.user }}:«hunter2»@host",
        "PGPASSWORD=«hunter2» psql -h db -U etl",
        "export DB_PASSWORD='«two words»'; ./load",
        'export API_KEY="«k-7731»" && ./load',
        "AWS_SECRET_ACCESS_KEY=«wJalr/K7MDENG+bPx» aws s3 ls",
        "mysql --password=«p@ss;w0rd» -h db",
        "./load --password «hunter2» --host db",
        "./load --api-key '«a b»' --verbose",
        "./load --client-secret «s3cr3t»",
        "['./load', '--token', '«tk-90210»', '--host', 'db']",
        'connect(host="db", password="«hunter2»", port=5432)',
        "connect(passwd='«it''s»')",
        'token: str = "«tk-90210»"',
        'os.environ["DB_PASSWORD"] = "«hunter2»"',
        '{"user": "etl", "password": "«hun\\"ter2»", "port": 5432}',
        '"{\\"accessToken\\": \\"«tk-90210»\\"}"',
        "{'clientSecret': '«s3cr3t»', 'clientId': 'etl'}",
        "[{'name': 'DB_PASSWORD', 'value': '«hunter2»'}, {'name': 'DB_HOST', 'value': 'db'}]",
        "- name: API_TOKEN\n  value: «tk-90210»\n- name: REGION\n  value: eu",
        "[('password', '«hunter2»'), ('user', 'etl')]",
        "db:\n  password: «swordfish»\n  host: db",
        "Server=db;Uid=etl;Pwd=«hunter2»;Database=hr",
        "AccountName=lake;AccountKey=«a1B2/c3D4+e5==»;EndpointSuffix=core.windows.net",
        "host=db password=«hunter2» dbname=hr",
        "spark.hadoop.fs.s3a.secret.key=«wJalr/K7MDENG»",
        "curl -H 'Authorization: «Basic ZXRsOmh1bnRlcjI=»' https://api.example",
        "curl -H 'X-Api-Key: «k-7731»' https://api.example",
        "sent Bearer «a1B2c3D4e5F6g7» to the server",
        "could not connect to postgresql://etl:«hunter2»@db:5432/hr",
        "redis://:«p@ss»@cache:6379/0",
        "postgresql://etl:«ab/c7»@db/hr",
        "postgresql://etl:«AB/c7»@db/hr and s3://lake/a@b",
        "postgresql://etl:«hunter2»@db/hr?user=a@b",
        "<user>etl</user><password>«hunter 2»</password>",
        "AIRFLOW__CORE__FERNET_KEY=«a1B2c3=» DB_PW=«hunter2» SSH_KEY=«a1B2»",
        "curl -sS -u etl:«hunter2» https://api.example",
        "get(url, auth=(\"etl\", \"«hunter2»\")) and HTTPBasicAuth('etl', '«hunter2»')",
        "sshpass -p «hunter2» sftp files",
        "API_KEY_PROD=«x» SECRET_KEY_BASE=«x» BEARER=«x» AUTH_HEADER='«Basic x»' ./load",
        "WEBHOOK_URL=«https://chat.example/hooks/a1B2» ./load",
        "--conf spark.hadoop.fs.azure.account.key.acme.dfs.core.windows.net=«a1B2==» app.py",
        "copy t from 's3://b' access_key_id '«a»' secret_access_key '«x»' region 'eu'",
        "CREATE SECRET (TYPE s3, SECRET '«x»')",
        "CREATE LOGIN a WITH PASSWORD = N'«x»'; ALTER USER a IDENTIFIED BY «x»; COMMIT",
        "SSHPASS=«x» curl -ua:«x» -H 'X-Api-Key: «sunshine»' https://api.example",
        "azure://app:«x»?tenantId=t",
        "git clone https://«TOKEN»@git.example/team/dags.git",
        "curl -H 'Cookie: «sessionid=x; theme=dark»' https://api.example",
        "{'Cookie': '«sessionid=x»', 'Accept': 'text/csv'}",
        "mysql -h db -u etl -p«x» hr && mysqldump -p'«a b»' hr",
        "['mysql', '-uetl', '-p«x»', 'hr']",
        "docker login -u etl -p «x» registry.example",
        "['docker', 'login', '-p', '«x»', 'registry.example']",
        "sqlplus -s u/«x»@db @load.sql",
        "jdbc:oracle:thin:u/«x»@db:1521/hr",
        "jdbc:sqlserver://erp:1433;password=«x»;databaseName=hr",
        "sqlcmd -S db -P «x» -i load.sql; redis-cli -h cache -a «x» ping",
        "aws configure set aws_secret_access_key «wJalr/K7MDENG»",
        "https://api.example/v1?user=etl&access_token=«tk-90210»&page=2",
        "https://lake.example/a.csv?X-Amz-Expires=60&X-Amz-Signature=«0a1b2c»",
        "https://lake.example/a.csv?sv=2024&sig=«a1%2Bb2»&sp=r",
        "https://hooks.slack.com/services/«T0000/B0000/a1B2c3D4e5F6»",
        "CREATE USER etl WITH PASSWORD '«hunter2»'",
        "ALTER USER etl IDENTIFIED BY '«hunter2»'",
        f"key:\n«{PRIVATE_KEY}-----END RSA PRIVATE KEY-----»\nrest",
        f"cut off: «{PRIVATE_KEY}»",
        *(f"refused: «{token}» (401)" for token in TOKENS),
    ],
    "emails": [
        "«zoe.park@example.org»",
        "no account for «Zoe.Park+hr@mail.example.co.uk».",
        "Zoe Park <«zoe@example.org»>, «ann@example.org»",
        "WHERE email = '«o'brien@example.ie»'",
        "['«zoe@example.org»', '«ann@example.org»']",
        "mailto:«zoe@example.org»",
        "https://crm.example/find?mail=«zoe%40example.org»&page=2",
        "bad row\\n«zoe@example.org»",
        "Key (email)=(«zoë@bücher.example») already exists",
    ],
    "cards": [
        "«4111111111111111»",
        "declined: «4111 1111 1111 1111», expired",
        "card=«5555-5555-5555-4444»&cvv=1",
        "«378282246310005» and «3782 822463 10005»",
        "('Zoe', «6011111111111117», 12.50)",
        "row 2026 «4111 1111 1111 1111»",
        "card_«2223003122003222».csv",
    ],
}
ORDINARY = [
    "The password is wrong, or the token has expired.",
    'password authentication failed for user "etl"',
    "Reset your password: follow the link in the mail",
    "Invalid token: expected a number",
    "secret 'db' not found",
    "Unexpected token: ';'",
    "KeyError: 'password'",
    "SELECT id, password, token FROM users",
    "columns = ['id', 'password', 'token']",
    "password = os.environ['DB_PASSWORD']",
    "connect(password=conn.password, token=token)",
    "password = get_secret('db')",
    "def login(user: str, password: str) -> None:",
    "PGPASSWORD=$DB_PASSWORD psql",
    "./load --password {{ var.value.db }} --token ${TOKEN}",
    "./load --password-file /run/secrets/db --no-password hr",
    "docker login --password-stdin registry",
    "mysql -p hr -P 3306 && mkdir -p out && docker run -p 8080:80 mysql:8",
    "docker run --name mysql -p3306:3306 mysql && ssh login-node -p 2222",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db and WHERE token = :token",
    "sqlplus /nolog @sql/load.sql",
    "gs://b/model@v2.tar.gz and model@2.1.0.whl",
    "./load --credentials /etc/gcp.json --private-key ~/.ssh/id_rsa",
    "no_proxy=localhost tokenizer=bert service_account_name=etl",
    "postgres://db:5432?sslmode=require and postgres://db:None/?a=b",
    "secret_id=hr/db secret_name=db token_url=https://login.example/token",
    "primary_key=id sort_key=day s3_key=raw/2026/03/01.csv",
    "next_page_token=CiAKGjBp max_tokens=4096 first_pass=1",
    "password=None token='' secret=***",
    "PWD=/home/airflow pwd=/opt/airflow",
    "<name>etl</name><password>${DB_PASSWORD}</password>",
    "docker run -u 1000:1000 etl && curl -u etl:$API_PASSWORD https://api.example",
    "https://git.example:${PORT}/a@b and http://[::1]:80/a@b",
    "postgres://db:5432/hr and https://git.example:8443/a@b",
    "abfss://raw@lake.dfs.core.windows.net/clicks",
    "git@git.example.org:team/dags.git",
    "scp report.csv etl@files.example.org:/in",
    "@task\ndef score(a, b):\n    return a@b.dot(a)",
    "logo@2x.png, pandas@2.2.1 and image@sha256:0a1b2c",
    "scheduled__2026-03-01T00:00:00+00:00 at 2026-03-01 12:30:45.123456",
    "01a2ad05-6b6f-72f6-8b22-86c6a4e0592d and 4111111111111111ab",
    "commit 63c72c8f0a1b2c3d4e5f60718293a4b5c6d7e8f9",
    "order 4111111111111112 and invoice 2026-0301-0042-7731",
    "orders 1234567812345670 and 9000000000000001",
    "20260301123045, 1772323200000 and 1772323200000000",
    "0.4111111111111111 of 41111111111111110000 rows",
    "call +1 415 555 0100 or 192.168.10.20",
    "task-sk-load and risk_live_positions",
]


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in MASKED for case in MASKED[name]])
def test_a_detector_masks_this_and_no_more(name, case):
    parts = case.replace("»", "«").split("«")
    text, masked = "".join(parts), "[redacted]".join(parts[::2])
    assert Masks([name]).masked(text) == masked
    assert list(DETECTORS[name](masked)) == []


@pytest.mark.parametrize("text", ORDINARY)
def test_all_detectors_leave_this(text):
    assert Masks(DETECTORS).masked(text) == text


PIECES = [
    *("password", "token", "--api-key", "name", "value", "identified by", "Bearer", "sig", "[redacted]"),
    *("<password>", "</", "/", "curl -u ", "auth=("),
    *(
        "://",
        "@",
        "%40",
        "example.org",
        "a",
        "Zoë",
        "4111",
        "1111",
        "eyJ",
        ".",
        "-----BEGIN PRIVATE KEY-----",
    ),
    *" =:'\"\\,;&?-([{}])$\n\0\ud800",
]


def random_text(rng, most):
    return "".join(rng.choices(PIECES, k=rng.randint(1, most)))


def test_random_text_is_masked_without_a_crash():
    rng, changed = random.Random(1), 0
    for _ in range(20_000):
        text = random_text(rng, 14)
        for detector in DETECTORS.values():
            assert all(0 <= start < end <= len(text) for start, end in detector(text)), text
        changed += Masks(DETECTORS).masked(text) != text
    assert changed > 1000
