goal: "I'd like a chest to keep my things in."
success: {has: {chest: 1}}
scene:
  biome: forest
max_ticks: 3000
