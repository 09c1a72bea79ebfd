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
_RUN_CELL = f"""async ([index, source]) => {{
  const notebook = {_NOTEBOOK}.content;
  notebook.widgets[index].model.sharedModel.setSource(source);
  notebook.activeCellIndex = index;
  await jupyterapp.commands.execute("notebook:run-cell");
}}"""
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
        page.set_default_timeout(120_000)
        page.goto(address(name))
        page.wait_for_function(
            f"window.jupyterapp && {_NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.python("import irkit\n%load_ext irkit")
        self.command("application:toggle-left-area", only_if="!jupyterapp.shell.leftCollapsed")
        page.on("console", lambda said: said.type == "error" and self.complaints.append(said.text))
        page.on("pageerror", lambda error: self.complaints.append(error.stack))
        page.on("request", lambda request: self.requests.append(request.url))

    def command(self, name, only_if="true", **arguments):
        run = f"async ([name, given]) => void ({only_if} && await jupyterapp.commands.execute(name, given))"
        self.page.evaluate(run, [name, arguments])

    def python(self, code):
        """What `code` prints."""
        return self.page.evaluate(_RUN_CODE, code).strip()

    def run(self, source, cell=0):
        self.page.evaluate(_RUN_CELL, [cell, source])

    def show(self, source, cell=0):
        """Runs `source` in a cell, and returns the workbench that it shows."""
        self.run(source, cell)
        bench = self.page.locator(".jp-CodeCell").nth(cell).locator(".irkit")
        bench.wait_for()
        return bench

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
