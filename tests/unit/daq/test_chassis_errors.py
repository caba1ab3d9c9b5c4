from unittest.mock import Mock

import pytest

pytest.importorskip("nidaqmx", reason="install edgelife[ni]")

from grpc import StatusCode
from nidaqmx.error_codes import DAQmxErrors
from nidaqmx.errors import DaqError, RpcError

from edgelife_daq.ni import driver


@pytest.mark.parametrize(
    ("error", "trouble"),
    [
        (DaqError("", DAQmxErrors.NETWORK_TARGET_UNREACHABLE), "unreachable"),
        (DaqError("", DAQmxErrors.NETWORK_STATUS_CONNECTION_LOST), "unreachable"),
        (DaqError("", DAQmxErrors.NETWORK_DEVICE_IN_USE), "in use by another program"),
        (DaqError("", DAQmxErrors.INVALID_DEVICE_ID), "refused"),
        (RpcError(StatusCode.UNAVAILABLE, ""), "unreachable"),
        (RpcError(StatusCode.UNIMPLEMENTED, ""), "refused"),
    ],
)
def test_what_may_pass_is_told_from_what_the_user_must_mend(monkeypatch, error, trouble):
    monkeypatch.setattr(driver, "_new_tasks", Mock(side_effect=error))
    with pytest.raises(driver.ChassisError) as raised, driver.reserve([], None, "lathe"):
        pass
    assert raised.value.trouble == trouble
