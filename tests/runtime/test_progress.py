from fairhear.runtime import progress as module


def test_a_log_gets_the_time_left_on_standard_error(monkeypatch, capsys):
    clock = iter([0, 1, 30])
    monkeypatch.setattr(module, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    with module.progress("Working", 100) as advance:
        advance(5)
        advance(20)
    assert capsys.readouterr() == ("", "Working: 25%, 0:01:30 left\n")
