import argparse

from bench import hook, stage

parser = argparse.ArgumentParser()
parser.add_argument("names", nargs="*", choices=["hook"])
parser.add_argument("--runs", type=int, default=5)
with stage.model(stage.pair, parser.parse_args().runs) as pair:
    print(f"hook: {hook.measure(pair)}")
