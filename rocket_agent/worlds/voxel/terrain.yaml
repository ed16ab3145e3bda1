# The terrain generator's parameters. terrain_config.py describes the fields.
# Sizes, attempts and heights of veins are those of Minecraft 1.16.
veins:
  - {block: dirt, size: 33, attempts: 5, max_height: 128}
  - {block: gravel, size: 33, attempts: 4, max_height: 128}
  - {block: coal_ore, size: 17, attempts: 20, max_height: 128}
  - {block: iron_ore, size: 9, attempts: 20, max_height: 64}
  - {block: gold_ore, size: 9, attempts: 2, max_height: 32}
  - {block: redstone_ore, size: 8, attempts: 8, max_height: 16}
  - {block: diamond_ore, size: 8, attempts: 1, max_height: 16}
  - {block: lapis_ore, size: 7, attempts: 1, max_height: 32, distribution: triangular}
late_veins:
  - {block: granite, size: 33, attempts: 10, max_height: 80, sphere_count: 12}
  - {block: diorite, size: 33, attempts: 10, max_height: 80, sphere_count: 12}
  - {block: andesite, size: 33, attempts: 10, max_height: 80, sphere_count: 12}
  - {block: cobweb, size: 9, attempts: 12, max_height: 48, replaces: air, sphere_count: 6}  # there are no mineshafts

trees:
  oak: {log: oak_log, leaves: oak_leaves, trunk_height: 4..6, leaf_radii: [1, 1, 2, 2]}
  birch: {log: birch_log, leaves: birch_leaves, trunk_height: 5..7, leaf_radii: [1, 1, 2, 2]}
  spruce: {log: spruce_log, leaves: spruce_leaves, trunk_height: 7..9, leaf_radii: [0, 1, 1, 2, 1, 2], corner_probability: 0}
  acacia: {log: acacia_log, leaves: acacia_leaves, trunk_height: 5..7, leaf_radii: [1, 3], corner_probability: 0, lean: 2}
  jungle: {log: jungle_log, leaves: jungle_leaves, trunk_height: 6..13, leaf_radii: [1, 2, 3, 2]}
  bush: {log: jungle_log, leaves: oak_leaves, trunk_height: 1, leaf_radii: [1, 2]}

biomes:
  - name: plains
    trees_per_chunk: 0.08
    trees: &trees {birch: 0.25, oak: 0.75}
    grass_probability: 0.11
    flowers: &flowers {poppy: 0.3, dandelion: 0.3, cornflower: 0.14, pink_tulip: 0.12, oxeye_daisy: 0.14}
    plants:
      - &sugar_cane {block: sugar_cane, probability: 0.04, height: 2..4, site: shore}
      - {block: azure_bluet, probability: 0.02, site: patches}
      - {block: red_tulip, probability: 0.01, site: patches}
      - {block: orange_tulip, probability: 0.01, site: patches}
      - {block: white_tulip, probability: 0.01, site: patches}
  - name: forest
    trees_per_chunk: 9
    trees: *trees
    flowers: *flowers
    plants: [*sugar_cane, &lily {block: lily_of_the_valley, probability: 0.03, site: patches}]
  - {name: hills, trees_per_chunk: 0.8, trees: {spruce: 1}, flowers: *flowers}
  - {name: beach, plants: [*sugar_cane]}
  - {name: water}
  - name: desert
    soil: sand
    bedding: sandstone
    plants: [*sugar_cane, {block: cactus, probability: 0.005, height: 1..3}, {block: dead_bush, probability: 0.006}]
  - name: savanna
    trees_per_chunk: 1.3
    trees: {acacia: 0.8, oak: 0.2}
    grass_probability: 0.25
    flowers: &common_flowers {poppy: 2, dandelion: 1}
    plants: [*sugar_cane]
  - name: jungle
    trees_per_chunk: 14
    trees: {jungle: 0.55, bush: 0.35, oak: 0.1}
    grass_probability: 0.15
    flowers: *common_flowers
    plants:
      - *sugar_cane
      - {block: fern, probability: 0.06}
      - {block: blue_orchid, probability: 0.006}  # there are no swamps
  - {name: snow, cover: snow, trees_per_chunk: 1.5, trees: {spruce: 1}, grass_probability: 0.005}
  - {name: birch_forest, trees_per_chunk: 9, trees: {birch: 1}, flowers: *common_flowers, plants: [*sugar_cane, *lily]}
  - name: flower_forest
    trees_per_chunk: 5
    trees: *trees
    flower_threshold: -1
    flowers:
      {poppy: 1, dandelion: 1, azure_bluet: 1, cornflower: 1, oxeye_daisy: 1, lily_of_the_valley: 1,
       red_tulip: 1, orange_tulip: 1, white_tulip: 1, pink_tulip: 1}
    plants: [*sugar_cane, {block: allium, probability: 0.008}]
