import io

from rich.console import Console
from rich.live import Live

from nearkin.cli.terminal import tell


def test_a_message_clears_a_progress_bar_and_stays_literal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen = Console(file=io.StringIO(), force_terminal=True, force_interactive=True)
    with Live("Fitting", console=screen, auto_refresh=False, redirect_stdout=False) as bar:
        bar.refresh()
        tell("[red]compiling", "Note")
    assert "Fitting\r\x1b[2KNote: [red]compiling\n" in screen.file.getvalue()
