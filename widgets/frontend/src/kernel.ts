// Whether the kernel that made a widget is still there.
import type { AnyModel } from "@anywidget/types";

interface Signal {
  connect(slot: () => void): void;
  disconnect(slot: () => void): void;
}

/** What JupyterLab's widget manager has beyond anywidget's promise. Other hosts lack it. */
interface Kernel {
  id: string;
  status: string;
  isDisposed: boolean;
  statusChanged: Signal;
  disposed: Signal;
}

const ENDED = ["restarting", "autorestarting", "terminating", "dead"];

export function kernelOf(model: AnyModel) {
  return (model.widget_manager as { kernel?: Kernel | null }).kernel;
}

/** Calls `gone` once it is, and returns a function that stops watching. */
export function watchKernel(model: AnyModel, id: string, gone: () => void) {
  const kernel = kernelOf(model);
  const checkKernel = () => {
    if (kernel && (kernel.isDisposed || ENDED.includes(kernel.status))) gone();
  };
  const checkComm = async () => {
    const whole = await model.widget_manager.get_model(id);
    if ("comm_live" in whole && whole.comm_live === false) gone();
  };
  const signals = kernel ? [kernel.statusChanged, kernel.disposed] : [];
  for (const signal of signals) signal.connect(checkKernel);
  model.on("comm_live_update", checkComm);
  model.on("comm:close", gone);
  checkKernel();
  checkComm();
  return () => {
    for (const signal of signals) signal.disconnect(checkKernel);
  };
}
