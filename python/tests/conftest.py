import signal

import pytest
from hypothesis import HealthCheck, settings

import isofold

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# A shell starts a background job with SIGINT ignored, and Python then leaves it so. Several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--devices", default="cpu", help="those to test, such as cpu,cuda,opencl; the others are skipped"
    )


def chosen(request, name):
    if name not in request.config.getoption("devices").split(","):
        pytest.skip(f"needs --devices={name}")
    return isofold.Device(name)


@pytest.fixture(params=["cpu", "opencl", "cuda"], scope="session")
def device(request):
    return chosen(request, request.param)


@pytest.fixture(params=["opencl", "cuda"], scope="session")
def gpu(request):
    return chosen(request, request.param)


@pytest.fixture(scope="session")
def cuda(request):
    return chosen(request, "cuda")
