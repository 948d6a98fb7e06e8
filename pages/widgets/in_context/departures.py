"""The note at the foot of the page, on where the constructed transformer differs from the paper's.

docs/in-context.md has the details.
"""

import streamlit as st

_TEXT = """\
The construction follows Ching, Popescu, Smith, Ma, Underwood and Samworth (2026), *Efficient and minimax-optimal
in-context nonparametric regression with transformers*. It keeps their layers and widths, and changes five things.

- **Whitening is the default solver.** The paper's gradient descent needs O(log n) blocks, but the design is so badly
  conditioned that the constant runs to thousands or millions. Whitening uses the same layers and takes about 20.
- **The query gets no kernel weight.** As printed, its row acts as an observation with y = 0, and shrinks the estimate.
- **Products use another ReLU network,** because the paper's does not fit in its own number of columns.
- **The query's x is copied another way,** which also works outside the unit cube.
- **Some weights are far larger** than the paper's bound, and the network needs double precision.

Trained transformers answer many queries a prompt, and know n through one bias. *Step through the layers* shows one
rewritten in the paper's plain form."""


def show() -> None:
    with st.expander("Where this departs from the paper, and why"):
        st.markdown(_TEXT)
