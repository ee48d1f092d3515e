"""The `apache_airflow_provider` entry point, through which Airflow learns of our options and commands."""


def get_provider_info() -> dict[str, object]:
    return {
        "package-name": "ol-authoring",
        "name": "ol-authoring",
        "description": "Say in DAG code what Airflow may tell an OpenLineage backend.",
        # Read from Airflow 3.2 on.
        "cli": ["ol_authoring._cli.airflow_commands"],
        "config": {
            "ol_authoring": {
                "description": "How ol-authoring reads the admin's OpenLineage emission rules.",
                "options": {
                    "rules_file": {
                        "description": "A JSON or YAML file of rules, placed after those of "
                        "``[openlineage] emission_policy``. A change applies without a restart.",
                        "version_added": "0.1.0",
                        "type": "string",
                        "example": "/etc/airflow/lineage-rules.yaml",
                        "default": "",
                    },
                    "strict": {
                        "description": "If true, one invalid rule makes all rules unreadable, "
                        "and no event is sent until it is mended.",
                        "version_added": "0.1.0",
                        "type": "boolean",
                        "example": None,
                        "default": "False",
                    },
                    "receipts": {
                        "description": "If true, every event gets a run facet that says under which rules "
                        "it was sent, and which kinds of content were withheld.",
                        "version_added": "0.1.0",
                        "type": "boolean",
                        "example": None,
                        "default": "False",
                    },
                },
            }
        },
    }
