# What the tools share that needs no matched trace in memory.
