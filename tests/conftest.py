import pytest
from hypothesis import HealthCheck, settings
from sgfit import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(params=_core.simd_paths())
def simd(request):
    """Runs a test on each instruction set that this processor has."""
    _core.set_simd(request.param)
    yield
    _core.set_simd(_core.simd_paths()[-1])
