"""The classic experiments. Each module's `run(seed)` returns a `Report`."""

SUMMARIES = {
    "goldberg": "One generation of Goldberg's four strings, step by step",
    "playtennis": "Rules for playing tennis, and their bit strings",
    "crowding": "Crowding under proportionate, tournament and rank selection",
    "gabil": "GABIL on twelve concepts, beside a decision tree",
    "schema": "Holland's schema theorem against real generations",
    "royal-road": "A genetic algorithm against hill climbing on the Royal Road",
    "blocks": "Koza's block stacking: evolving a program that spells UNIVERSAL",
    "lowpass": "Koza's lowpass filter: evolving a circuit",
    "xor": "XOR by given weights, by backpropagation and by evolution",
    "baldwin": "Hinton and Nowlan's Baldwin effect, and the gene pool's diversity",
    "deception": "Baldwinian against Lamarckian search on a deceptive function",
}
"""Each is the module of that name. The list stands here so that showing it imports none of them."""
