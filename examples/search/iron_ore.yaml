# Iron ore generates below sea level, and is visible from the surface only at cave entrances.
goal: iron ore
scene:
  inventory: {stone_pickaxe: 2}
max_ticks: 2000
