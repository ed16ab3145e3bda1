# A brick tower, 3 blocks wide and about 30 high, stands 60 to 110 blocks away in any direction.
steps:
  find: {interact: approach, target: bricks}
success: {near: {block: bricks, within: 6}}
vary: {east: [-1, 1], south: [-1, 1], swap: [0, 1], a: 60..90, b: 0..63}
scene:
  commands:
    - >-
      /fill ~${east * (swap * a + (1 - swap) * b) - 1} 55 ~${south * (swap * b + (1 - swap) * a) - 1}
      ~${east * (swap * a + (1 - swap) * b) + 1} 95 ~${south * (swap * b + (1 - swap) * a) + 1} bricks
max_ticks: 4000
