"""Prints results as the Markdown tables that the docs hold."""


def show(frame, digits=2):
    frame = frame.reset_index() if any(frame.index.names) else frame
    frame = frame.astype(object).fillna("")
    rows = [list(frame.columns), ["---"] * frame.shape[1]]
    rows += [
        [f"{cell:.{digits}f}" if isinstance(cell, float) else cell for cell in row]
        for row in frame.itertuples(index=False)
    ]
    print(
        "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows), end="\n\n", flush=True
    )
