"""A Celery application on the server at $REDIS_URL. Run as a program, it calls its tasks and checks
what a worker makes of them."""

import os

from celery import Celery, chord

PATIENCE = 40

app = Celery("celery_tasks", broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])


@app.task
def add(left, right):
    return left + right


@app.task
def total(numbers):
    return sum(numbers)


@app.task(bind=True, max_retries=2, acks_late=True)
def charge(task, failures):
    if task.request.retries < failures:
        raise task.retry(exc=ValueError("the bank is away"), countdown=0)
    return task.request.retries


if __name__ == "__main__":
    assert (add.s(1, 2) | add.s(10)).delay().get(PATIENCE) == 13
    assert chord(add.s(i, i) for i in range(20))(total.s()).get(PATIENCE) == 380
    assert add.apply_async((2, 2), countdown=0.1).get(PATIENCE) == 4
    assert charge.delay(2).get(PATIENCE) == 2
    assert repr(charge.delay(3).get(PATIENCE, propagate=False)) == "ValueError('the bank is away')"
    assert app.control.ping(timeout=PATIENCE, limit=1) == [{"shop@test": {"ok": "pong"}}]
