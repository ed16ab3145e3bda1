# The 67 tasks of Optimus-1 (Li et al., 2024). Items, tick limits and biomes are those in
# JiuTian-VL/Optimus-1 at 409356c, src/optimus1/conf/benchmark/, without its six extra mining tasks.
seeds: 2
caveats:
  - Optimus-1's environment keeps the inventory at a death, places ore below a descending player, and returns a
    stuck player to the spawn. This suite does none of that.
# Optimus-1 and JARVIS-1 are from the results table in that repository. Optimus-3 is from its own paper.
published:
  wood: {Optimus-1: 0.986, JARVIS-1: 0.9376, Optimus-3: 0.99}
  stone: {Optimus-1: 0.9235, JARVIS-1: 0.892, Optimus-3: 0.95}
  iron: {Optimus-1: 0.4669, JARVIS-1: 0.3615, Optimus-3: 0.55}
  gold: {Optimus-1: 0.0851, JARVIS-1: 0.072, Optimus-3: 0.1}
  diamond: {Optimus-1: 0.1161, JARVIS-1: 0.0898, Optimus-3: 0.15}
  redstone: {Optimus-1: 0.2502, JARVIS-1: 0.1631, Optimus-3: 0.29}
  armor: {Optimus-1: 0.1947, JARVIS-1: 0.1582, Optimus-3: 0.23}
table:
  - group: wood
    max_ticks: 2400
    scene: {biome: forest}
    items: [wooden_shovel, wooden_pickaxe, wooden_axe, wooden_hoe, stick, crafting_table, wooden_sword, chest,
            bowl, ladder]
  - group: stone
    max_ticks: 6000
    scene: {biome: plains}
    items: [stone_shovel, stone_pickaxe, stone_axe, stone_hoe, charcoal, smoker, stone_sword, furnace, torch]
  - group: iron
    max_ticks: 24000
    scene: {biome: plains}
    items: [iron_shovel, iron_pickaxe, iron_axe, iron_hoe, bucket, hopper, rail, iron_sword, shears,
            smithing_table, tripwire_hook, chain, iron_bars, iron_nugget, blast_furnace, stonecutter]
  - group: gold
    max_ticks: 36000
    scene: {biome: forest}
    items: [golden_shovel, golden_pickaxe, golden_axe, golden_hoe, golden_sword, gold_ingot]
  - group: diamond
    max_ticks: 36000
    scene: {biome: forest}
    items: [diamond_shovel, diamond_pickaxe, diamond_axe, diamond_hoe, diamond_sword, diamond, jukebox]
  - group: redstone
    max_ticks: 36000
    scene: {biome: forest}
    items: [piston, redstone_torch, activator_rail, compass, dropper, note_block]
  - group: armor
    max_ticks: 36000
    scene: {biome: forest}
    items: [shield, iron_chestplate, iron_boots, iron_leggings, iron_helmet, diamond_helmet,
            diamond_chestplate, diamond_leggings, diamond_boots, golden_helmet, golden_leggings, golden_boots,
            golden_chestplate]
