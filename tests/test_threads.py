import pytest

from farm.notices import muted, notice
from farm.threads import in_threads, one_ahead


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_results_keep_their_order_even_when_work_asks_for_threads(n_jobs):
    def triangle(n):
        return sum(in_threads(lambda k: k, range(n + 1), n_jobs))

    assert list(in_threads(triangle, range(60), n_jobs)) == [n * (n + 1) // 2 for n in range(60)]


def test_an_error_in_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda n: 1 / (n - 30), range(60), 2))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_items_made_ahead_keep_their_order_their_silence_and_their_errors(n_jobs, caplog):
    def numbers():
        yield from range(3)
        notice("not heard")
        raise KeyError

    seen = []
    with muted(), pytest.raises(KeyError):
        seen.extend(one_ahead(numbers(), n_jobs))
    assert (seen, caplog.messages) == ([0, 1, 2], [])
