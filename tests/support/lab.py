"""Real JupyterLab on this machine, and a notebook in it that a test can type into."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat

from tests.support import jupyter
from tests.support.inputs import ROOT

_OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
_NOTEBOOK = "jupyterapp.shell.currentWidget"
_RUN_CELL = f"""async ([index, source, is_new]) => {{
  const notebook = {_NOTEBOOK}.content;
  if (is_new) {{
    notebook.model.sharedModel.insertCell(index, {{cell_type: "code", metadata: {{trusted: true}}}});
    notebook.model.sharedModel.deleteCell(index + 1);
  }}
  if (source !== null) notebook.widgets[index].model.sharedModel.setSource(source);
  notebook.activeCellIndex = index;
  await jupyterapp.commands.execute("notebook:run-cell");
}}"""
_SOURCE = f"{_NOTEBOOK}.content.widgets[0].model.sharedModel.getSource()"
_RUN_CODE = f"""async code => {{
  const run = {_NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}});
  let printed = "";
  run.onIOPub = ({{content}}) => void (printed += content.text ?? content.evalue ?? "");
  await run.done;
  return printed;
}}"""


@contextmanager
def server(folder):
    """Yields a function that gives the address of a notebook in `folder`."""
    folders = {
        f"JUPYTER{name}_DIR": str(folder / name)
        for name in ("_RUNTIME", "_CONFIG", "_DATA", "LAB_WORKSPACES")
    }
    # The offer of news would cover a corner of the workbench.
    settings = folder / "_CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    command = [sys.executable, "-m", "jupyterlab", *flags, *_OFFLINE]
    # The checkout's extension, whichever is installed.
    (folder / "_PATH/labextensions").mkdir(parents=True)
    (folder / "_PATH/labextensions/irkit-mlir").symlink_to(ROOT / "widgets" / "labextension")
    environment = os.environ | folders | {"JUPYTER_PATH": str(folder / "_PATH")}
    with jupyter.own_sockets() as sockets:
        (folder / "_CONFIG/jupyter_server_config.json").write_text(json.dumps(sockets))
        lab = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + 120
            while not list((folder / "_RUNTIME").glob("*-open.html")):
                assert lab.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            found = json.loads(next((folder / "_RUNTIME").glob("jpserver-*.json")).read_text())
            jupyter.wait_until_it_listens(lab, found["port"])
            yield lambda name: f"{found['url']}doc/tree/{name}?token={found['token']}"
        finally:
            lab.terminate()
            lab.wait()


class Notebook:
    """Two empty cells and a kernel with irkit loaded. `complaints` are the console's errors."""

    def __init__(self, page, folder, address, name="bench.ipynb"):
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [nbformat.v4.new_code_cell() for _ in range(2)]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, folder / name)
        self.page, self.complaints, self.requests = page, [], []
        self.folder, self._name, self._address = folder, name, address
        page.set_default_timeout(120_000)
        self.open()
        page.on("console", lambda said: said.type == "error" and self.complaints.append(said.text))
        page.on("pageerror", lambda error: self.complaints.append(error.stack))
        page.on("request", lambda request: self.requests.append(request.url))

    def command(self, name, only_if="true", **arguments):
        run = f"async ([name, given]) => void ({only_if} && await jupyterapp.commands.execute(name, given))"
        self.page.evaluate(run, [name, arguments])

    def python(self, code):
        """What `code` prints."""
        return self.page.evaluate(_RUN_CODE, code).strip()

    def open(self):
        self.page.goto(self._address(self._name))
        self._load_irkit()
        self.command("application:toggle-left-area", only_if="!jupyterapp.shell.leftCollapsed")

    def restart(self):
        self.page.evaluate(f"{_NOTEBOOK}.sessionContext.restartKernel()")
        self._load_irkit()

    def _load_irkit(self):
        self.page.wait_for_function(
            f"window.jupyterapp && {_NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.python("import irkit\n%load_ext irkit")

    def run(self, source=None, cell=0):
        """Runs a cell, with another `source` if one is given."""
        self.page.evaluate(_RUN_CELL, [cell, source, False])

    def show(self, source, cell=0):
        """Runs `source` in a new cell in place of the old, and returns its workbench."""
        self.page.evaluate(_RUN_CELL, [cell, source, True])
        bench = self.cell(cell).locator(".irkit")
        bench.wait_for()
        return bench

    def cell(self, number=0):
        return self.page.locator(".jp-CodeCell").nth(number)

    def editor(self):
        return self.cell().locator(".cm-content")

    def source(self):
        """The text of the first cell."""
        return self.page.evaluate(_SOURCE)

    def has_source(self, source):
        self.page.wait_for_function(f"source => {_SOURCE} === source", arg=source, timeout=60_000)

    def has_saved(self, source):
        deadline = time.monotonic() + 60
        while json.dumps(source.splitlines(keepends=True))[1:-1] not in self._saved():
            assert time.monotonic() < deadline, "the notebook's file does not have that text"
            self.page.wait_for_timeout(100)

    def _saved(self):
        """On one line. It is not parsed, since it may be half written."""
        lines = (self.folder / self._name).read_text("utf-8").splitlines()
        return " ".join(line.strip() for line in lines)

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
