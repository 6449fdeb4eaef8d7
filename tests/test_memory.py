import gc

import pytest

from farm.memory import OBJECTS_A_COLLECTION, collecting_seldom


@pytest.mark.parametrize("own", [700, 0, 10 * OBJECTS_A_COLLECTION])
def test_the_programs_own_threshold_returns_after_nested_calls_and_errors(own):
    before = gc.get_threshold()
    gc.set_threshold(own)
    try:
        with pytest.raises(KeyError), collecting_seldom():
            with collecting_seldom():
                pass
            assert gc.get_threshold()[0] == (own and max(own, OBJECTS_A_COLLECTION))
            raise KeyError
        assert gc.get_threshold() == (own, *before[1:])
    finally:
        gc.set_threshold(*before)
