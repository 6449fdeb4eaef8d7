import pytest

from farm.threads import in_threads


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_results_keep_their_order_even_when_work_asks_for_threads(n_jobs):
    def triangle(n):
        return sum(in_threads(lambda k: k, range(n + 1), n_jobs))

    assert list(in_threads(triangle, range(60), n_jobs)) == [n * (n + 1) // 2 for n in range(60)]


def test_an_error_in_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda n: 1 / (n - 30), range(60), 2))
