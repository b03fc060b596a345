# Katyal, Huys, Dolan and Fleming (2025), experiment 1. Departures: as in katyal-2025.yaml.
like: katyal-2025
name: katyal-2025-exp1
description: "Katyal and others (2025), experiment 1: as experiment 2, with test blocks of 40 trials."
timeline.by_group.*.test.trials_per_task: 40
