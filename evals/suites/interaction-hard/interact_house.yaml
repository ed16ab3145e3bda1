description: Open the door of a distant house, then the chest behind its furniture.
steps:
  open: {interact: use, target: "the chest, or else the door"}
success: {stats: {open_chest: 1}}
vary: {door: -5..5, front: 14..18, side: [-1, 1], hinge: [left, right], yaw: -40..40}
scene:
  biome: plains
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /fill ~${door - 4} ~-1 ~${front} ~${door + 4} ~3 ~${front + 9} oak_planks
    - /fill ~${door - 3} ~ ~${front + 1} ~${door + 3} ~2 ~${front + 8} air
    - /setblock ~${door} ~ ~${front} oak_door[facing=south,half=lower,hinge=${hinge}]
    - /setblock ~${door} ~1 ~${front} oak_door[facing=south,half=upper,hinge=${hinge}]
    - /fill ~${door + 3 * side} ~ ~${front} ~${door + 3 * side} ~1 ~${front} jungle_planks  # resembles a door
    - /fill ~${door + 2 * side} ~ ~${front + 5} ~${door + 3 * side} ~1 ~${front + 5} crafting_table
    - /setblock ~${door - 2 * side} ~ ~${front + 8} crafting_table
    - /setblock ~${door + side} ~ ~${front + 8} chest[facing=north]
    - /fill ~${door - 6 * side} ~ ~${front - 6} ~${door - 10 * side} ~3 ~${front - 2} oak_planks
    - /fill ~${door + 2 * side} ~ ~${front - 5} ~${door + 2 * side} ~3 ~${front - 5} oak_log
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
