goal: "Dig out two pieces of coal and bring them back here."
success: {has: {coal: 2}, at: {x: -2..2, z: -2..2}}
vary: {x: -3..3, z: 9..12}
scene:
  biome: plains
  inventory: {wooden_pickaxe: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /fill ~${x} ~ ~${z} ~${x + 2} ~ ~${z} coal_ore
max_ticks: 1500
