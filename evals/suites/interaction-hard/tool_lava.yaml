description: Fill the bucket at a distant lava pool, past water and orange floors.
steps:
  fill: {interact: use, target: the lava}
success: {has: {lava_bucket: 1}}
failure: {has: {water_bucket: 1}}
vary: {far: 11..14, x: -4..4, side: [-1, 1], yaw: -60..60}
scene:
  biome: plains
  inventory: {bucket: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 stone
    - /fill ~${x} ~-1 ~${far} ~${x + side} ~-1 ~${far + 3} lava
    - /fill ~${x - 2 * side} ~-1 ~${far} ~${x - 4 * side} ~-1 ~${far + 2} water
    - /fill ~${x + 4 * side} ~-1 ~${far - 2} ~${x + 6 * side} ~-1 ~${far + 1} orange_wool
    - /fill ~${3 * side} ~-1 ~4 ~${5 * side} ~-1 ~6 water
    - /fill ~${-2 * side} ~-1 ~5 ~${-4 * side} ~-1 ~7 orange_wool
    - /fill ~${x + side} ~ ~${far - 3} ~${x + 3 * side} ~ ~${far - 3} cobblestone
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
