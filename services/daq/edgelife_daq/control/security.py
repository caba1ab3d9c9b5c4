"""The login and the TLS settings of a connection to a control."""

import ssl

from edgelife.plant.control import Control
from edgelife_daq.control.link import MismatchError


def credentials(control: Control) -> tuple[str, str] | None:
    return (control.login.username, control.login.password.reveal()) if control.login else None


def tls_context(control: Control) -> ssl.SSLContext:
    """It checks the server's certificate and its name."""
    tls = control.tls
    try:
        context = ssl.create_default_context(cafile=tls.ca if tls else None)
        if tls and tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        raise MismatchError(f"a file under `tls` does not load: {error}") from error
    return context
