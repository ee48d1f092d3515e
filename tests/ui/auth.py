"""Airflow's simple auth manager has no rights for single DAGs, so this one adds some."""

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class ViewerKeptFromPayroll(SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **kwargs):
        if user.username == "viewer" and details and details.id == "payroll":
            return False
        return super().is_authorized_dag(user=user, details=details, **kwargs)

    def is_authorized_configuration(self, *, user, **kwargs):
        return user.username != "viewer" and super().is_authorized_configuration(user=user, **kwargs)
