description: Build a 5x5 hut with a floor, a roof, a door, a torch and a bed, from nothing.

steps:
  hut:
    origin: start
    build: &hut  # [east, up, south] from the origin; a later cuboid overrides
      - {block: "#planks", from: [-2, -1, 3], to: [2, 3, 7]}
      - {block: air, from: [-1, 0, 4], to: [1, 2, 6]}
      - {block: "#wooden_doors", from: [0, 0, 3]}
      - {block: "#beds", from: [1, 0, 5], to: [1, 0, 6]}
      - {block: wall_torch, from: [0, 1, 6]}
    retries: 1

success: {built: *hut}
max_ticks: 24000
