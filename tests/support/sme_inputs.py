"""Inputs for target `sme`, and short ways to write them."""

from tests.support.inputs import cases

PASS = "--arm-sme-vector-legalization"
CASES = cases("sme")
ZA_STORE = """func.func @f(%v: vector<{0}x[{1}]x{2}>, %A: memref<?x?x{2}>, %i: index) {{
  %t = vector.transpose %v, [1, 0] : vector<{0}x[{1}]x{2}> to vector<[{1}]x{0}x{2}>
  vector.transfer_write %t, %A[%i, %i] : vector<[{1}]x{0}x{2}>, memref<?x?x{2}>
  return
}}"""


def case_text(name):
    return CASES[0].with_stem(name).read_text()


def codes_of(findings, *kinds):
    of_the_pass = (finding for finding in findings if not finding.backend)
    return {finding.code for finding in of_the_pass if not kinds or finding.kind in kinds}


def kernel(body, arguments="", results=""):
    """A function whose body starts on line 2. BIG is two f32 tiles, and BUF a dynamic buffer."""
    head = f"%A: BUF, %i: index, %pad: f32, %c: i1, %big: BIG{', ' * bool(arguments)}{arguments}"
    end = "" if "return" in body else "\nreturn"
    text = f"func.func @kernel({head}){results} {{\n{body.strip()}{end}\n}}\n"
    text = text.replace("INSIDE", "{in_bounds = [true, true]}")
    return text.replace("BIG", "vector<[4]x[8]xf32>").replace("BUF", "memref<?x?xf32>")
