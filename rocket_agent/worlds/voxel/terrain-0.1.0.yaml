# The parameters of every world whose snapshot has no `terrain` key. Changing them corrupts stored runs.
veins:
  - {block: dirt, size: 33, attempts: 5, max_height: 128}
  - {block: gravel, size: 33, attempts: 4, max_height: 128}
  - {block: coal_ore, size: 17, attempts: 20, max_height: 128}
  - {block: iron_ore, size: 9, attempts: 20, max_height: 64}
  - {block: gold_ore, size: 9, attempts: 2, max_height: 32}
  - {block: redstone_ore, size: 8, attempts: 8, max_height: 16}
  - {block: diamond_ore, size: 8, attempts: 1, max_height: 16}
  - {block: lapis_ore, size: 7, attempts: 1, max_height: 32, distribution: triangular}
trees:
  oak: {log: oak_log, leaves: oak_leaves, trunk_height: 4..6, leaf_radii: [1, 1, 2, 2]}
  birch: {log: birch_log, leaves: birch_leaves, trunk_height: 5..7, leaf_radii: [1, 1, 2, 2]}
  spruce: {log: spruce_log, leaves: spruce_leaves, trunk_height: 7..9, leaf_radii: [0, 1, 1, 2, 1, 2], corner_probability: 0}
biomes:
  - name: plains
    trees_per_chunk: 0.08
    trees: &trees {birch: 0.25, oak: 0.75}
    grass_probability: 0.11
    flowers: &flowers {poppy: 0.3, dandelion: 0.3, cornflower: 0.14, pink_tulip: 0.12, oxeye_daisy: 0.14}
  - {name: forest, trees_per_chunk: 9, trees: *trees, flowers: *flowers}
  - {name: hills, trees_per_chunk: 0.8, trees: {spruce: 1}, flowers: *flowers}
  - {name: beach}
  - {name: water}
