# The 184 goals of JARVIS-1 (Wang et al., 2023). Groups, biomes and mobs are those in CraftJarvis/JARVIS-1 at
# aa9bd97, jarvis/assets/tasks.json. The axe and the tick limit are its evaluation's defaults.
seeds: 1
max_ticks: 12000
scene: {biome: plains, inventory: {iron_axe: 1}}
caveats:
  - JARVIS-1's environment keeps the inventory at a death, and this suite does not.
table:
  - {group: hand, summon: {sheep: 20}, items: [painting, white_banner]}
  - {group: building, scene: {biome: forest}, items: [oak_wood, oak_slab, oak_planks, oak_log]}
  - group: building
    scene: {biome: birch_forest}
    minecraft_spawns: &birch_forest  # the engine cannot select this biome
      - {seed: 19961103, position: [-145, 67, -495]}
      - {seed: 19961103, position: [-312, 69, -509]}
      - {seed: 12345, position: [195, 73, 812]}
    items: [birch_wood, birch_slab, birch_planks, birch_log]
  - {group: building, items: [glass, stone]}
  - {group: building, scene: {biome: savanna}, items: [acacia_wood, acacia_slab, acacia_planks, acacia_log]}
  - {group: building, scene: {biome: jungle}, items: [jungle_wood, jungle_slab, jungle_planks, jungle_log]}
  - group: tool
    items: [wooden_shovel, wooden_hoe, wooden_axe, stone_shovel, clock, golden_pickaxe, golden_chestplate,
            golden_leggings, golden_boots, golden_helmet, golden_axe, golden_hoe, stone_pickaxe, stone_axe,
            stone_hoe, iron_pickaxe, diamond_shovel, iron_shovel, diamond_pickaxe, golden_shovel, diamond_hoe,
            diamond_axe, iron_hoe]
  - {group: tool, scene: {biome: jungle}, items: [wooden_pickaxe]}
  - group: tool
    scene: &spider_scene
      difficulty: easy
      commands: [/gamerule doMobSpawning false, /effect give @s night_vision 1000000 0 true]
    caveats: &spider_caveats [It is played on easy without natural spawns. Its spiders would vanish on peaceful.]
    summon: {spider: 10}
    items: [crossbow]
  - {group: foodstuffs, items: [bowl, gold_nugget]}
  - {group: foodstuffs, scene: {biome: forest}, items: [golden_apple]}
  - {group: foodstuffs, summon: {chicken: 10}, items: [cooked_chicken]}
  - {group: foodstuffs, summon: {sheep: 10}, items: [cooked_mutton]}
  - {group: foodstuffs, summon: {pig: 10}, items: [cooked_porkchop]}
  - {group: foodstuffs, summon: {cow: 10}, items: [cooked_beef]}
  - {group: redstone, scene: {biome: forest}, items: [oak_button, oak_door, oak_fence_gate, oak_trapdoor]}
  - group: redstone
    scene: {biome: birch_forest}
    minecraft_spawns: *birch_forest
    items: [birch_button, birch_door, birch_fence_gate, birch_trapdoor]
  - group: redstone
    items: [redstone_torch, tripwire_hook, iron_trapdoor, iron_door, redstone_block, piston, activator_rail,
            compass, redstone, dropper, note_block]
  - group: redstone
    scene: {biome: savanna}
    items: [acacia_button, acacia_door, acacia_fence_gate, acacia_trapdoor]
  - group: redstone
    scene: {biome: jungle}
    items: [jungle_button, jungle_door, jungle_fence_gate, jungle_trapdoor]
  - {group: brewing, items: [cauldron, glass_bottle]}
  - {group: miscellaneous, items: [diamond, stick, gold_ingot, iron_ore, iron_ingot, charcoal, book, bucket]}
  - {group: miscellaneous, summon: {cow: 10}, items: [paper]}
  - {group: decoration, items: [jukebox, chain, crafting_table, chest, furnace, iron_bars, ladder]}
  - {group: decoration, summon: {cow: 20}, items: [item_frame]}
  - {group: decoration, scene: {biome: forest}, items: [oak_fence]}
  - group: decoration
    scene: {biome: birch_forest}
    minecraft_spawns: *birch_forest
    items: [birch_fence]
  - {group: decoration, scene: {biome: savanna}, items: [acacia_fence]}
  - {group: decoration, scene: {biome: jungle}, items: [jungle_fence]}
  - {group: transportation, items: [rail, minecart]}
  - {group: transportation, scene: {biome: forest}, items: [oak_boat]}
  - group: transportation
    scene: {biome: birch_forest}
    minecraft_spawns: *birch_forest
    items: [birch_boat]
  - {group: transportation, scene: {biome: savanna}, items: [acacia_boat]}
  - {group: transportation, scene: {biome: jungle}, items: [jungle_boat]}
  - {group: animals, summon: {sheep: 20}, items: [white_wool, white_bed]}
  - group: animals
    scene: {biome: flower_forest}
    minecraft_spawns: &flower_forest  # the engine cannot select this biome
      - {seed: 3268118780982939558, position: [-967, 67, 340]}
      - {seed: 3327479908615305242, position: [-748, 66, -408]}
      - {seed: 6072267588672658496, position: [-750, 66, -50]}
    summon: {sheep: 20}
    items: [white_carpet]
  - group: occupation_block
    scene: *spider_scene
    caveats: *spider_caveats
    summon: {spider: 10}
    items: [loom]
  - {group: occupation_block, items: [smithing_table, barrel, composter, smoker]}
  - group: equipment
    items: [shield, iron_helmet, diamond_helmet, diamond_leggings, diamond_chestplate, diamond_boots,
            iron_boots]
  - group: equipment
    summon: {cow: 20}
    items: [leather_helmet, leather_chestplate, leather_leggings, leather_boots]
  - {group: combat, items: [wooden_sword, stone_sword, golden_sword, iron_sword, diamond_sword]}
  - group: iron
    items: [hopper, iron_nugget, iron_leggings, iron_chestplate, heavy_weighted_pressure_plate, shears]
  - group: colorful
    scene: {biome: flower_forest}
    minecraft_spawns: *flower_forest
    items: [yellow_dye, red_dye, magenta_dye, light_gray_dye, pink_dye, orange_dye, blue_dye, white_dye,
            light_blue_dye, purple_dye]
  - group: colorful
    scene: {biome: flower_forest}
    minecraft_spawns: *flower_forest
    summon: {sheep: 20}
    items: [yellow_wool, red_wool, magenta_wool, light_gray_wool, pink_wool, orange_wool, blue_wool,
            light_blue_wool, purple_wool, yellow_bed, red_bed, magenta_bed, light_gray_bed, pink_bed,
            orange_bed, blue_bed, light_blue_bed, purple_bed, yellow_carpet, red_carpet, magenta_carpet,
            light_gray_carpet, pink_carpet, orange_carpet, blue_carpet, light_blue_carpet, purple_carpet,
            yellow_banner, red_banner, magenta_banner, light_gray_banner, pink_banner, orange_banner,
            blue_banner, light_blue_banner, purple_banner]
