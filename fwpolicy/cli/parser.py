import argparse
from pathlib import Path


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fwpolicy")
    demo = parser.add_subparsers(dest="command", required=True).add_parser("demo")
    demo.add_argument("--out", type=Path, default=Path("fwpolicy-demo"))
    return parser
