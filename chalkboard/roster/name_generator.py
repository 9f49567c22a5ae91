"""Memorable names, such as `amber-heron`."""

import random
from collections.abc import Collection

_ADJECTIVES = """
    amber azure bold brisk calm cedar clear cobalt coral crisp dusky eager early fleet frosty gentle golden green hazel
    humble indigo ivory jade keen kind lively lucky lunar maple mellow misty nimble noble olive opal patient plum proud
    quick quiet rapid rosy ruby rustic sandy scarlet silver snowy solar steady stormy sunny swift tawny teal tidy violet
    vivid warm windy wise witty young zesty
"""
_NOUNS = """
    alder anchor badger beacon birch bison brook canyon comet condor crane delta dolphin dune eagle ember falcon fern
    finch fjord fox gecko glacier harbor hawk heron ibis island jaguar kestrel koala lantern lark lemur lotus lynx
    magpie marten meadow mesa moose newt orchid osprey otter owl panda pebble pine puffin quail raven reef river robin
    salmon sparrow spruce summit tiger trout walrus willow wren
"""


def generate(taken: Collection[str]) -> str:
    every = [f"{adjective}-{noun}" for adjective in _ADJECTIVES.split() for noun in _NOUNS.split()]
    while not (free := [name for name in every if name not in taken]):
        every = [f"{name}-{random.randrange(100)}" for name in every]
    return random.choice(free)
