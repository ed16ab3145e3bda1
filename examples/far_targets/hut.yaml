# A brick hut, no higher than the trees, stands in a small clearing 60 to 110 blocks away in any direction.
steps:
  find: {interact: approach, target: bricks}
success: {near: {block: bricks, within: 6}}
vary: {east: [-1, 1], south: [-1, 1], swap: [0, 1], a: 60..90, b: 0..63}
scene:
  commands:
    - >-
      /fill ~${east * (swap * a + (1 - swap) * b) - 6} 68 ~${south * (swap * b + (1 - swap) * a) - 6}
      ~${east * (swap * a + (1 - swap) * b) + 6} 100 ~${south * (swap * b + (1 - swap) * a) + 6} air
    - >-
      /fill ~${east * (swap * a + (1 - swap) * b) - 2} 55 ~${south * (swap * b + (1 - swap) * a) - 2}
      ~${east * (swap * a + (1 - swap) * b) + 2} 71 ~${south * (swap * b + (1 - swap) * a) + 2} bricks
max_ticks: 4000
