# One brick tower is 85 to 100 blocks away, in a random quadrant. Fog hides it from the start position.
steps:
  find: {interact: approach, target: bricks}
success: {near: {block: bricks, within: 6}}
vary: {east: [-1, 1], south: [-1, 1], x: 60..70, z: 60..70}
scene:
  commands:
    - /fill ~${east * x} 55 ~${south * z} ~${east * x + 2} 95 ~${south * z + 2} bricks
max_ticks: 2000
