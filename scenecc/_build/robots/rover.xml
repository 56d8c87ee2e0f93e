<!-- A differential drive, 34 cm wide and 26 cm tall. It collides as spheres and a capsule, which every backend has. -->
<mujoco model="rover">
  <default>
    <default class="visual">
      <geom contype="0" conaffinity="0" mass="0" group="2" rgba="0.15 0.15 0.17 1"/>
    </default>
    <default class="caster">
      <geom type="sphere" size="0.03" mass="0.05" condim="1" priority="1" rgba="0.6 0.6 0.62 1"/>
    </default>
    <default class="wheel">
      <joint axis="0 1 0" armature="0.004"/>
      <geom type="sphere" size="0.06" mass="0.25" group="3"/>
      <velocity kv="0.4" ctrlrange="-12 12" forcerange="-0.5 0.5"/>
    </default>
  </default>
  <worldbody>
    <body name="base" pos="0 0 0.06">
      <freejoint name="base"/>
      <inertial pos="-0.02 0 0.02" mass="3" diaginertia="0.012 0.02 0.02"/>
      <geom name="hull" type="capsule" size="0.085" fromto="-0.075 0 0.05 0.075 0 0.05" condim="1" priority="1" rgba="0.95 0.6 0.1 1"/>
      <geom name="rear_caster" class="caster" pos="-0.11 0 -0.03"/>
      <geom name="front_caster" class="caster" pos="0.11 0 -0.027"/>
      <geom name="head" type="sphere" size="0.045" pos="0.05 0 0.155" condim="1" priority="1" rgba="0.92 0.92 0.9 1"/>
      <geom name="lens" class="visual" type="cylinder" size="0.018" fromto="0.08 0 0.16 0.098 0 0.16"/>
      <site name="eye" pos="0.1 0 0.16" group="4"/>
      <body name="left_wheel" pos="0 0.11 0">
        <joint name="left" class="wheel"/>
        <geom name="left_tire" class="wheel"/>
        <geom name="left_rim" class="visual" type="cylinder" size="0.06 0.02" zaxis="0 1 0"/>
      </body>
      <body name="right_wheel" pos="0 -0.11 0">
        <joint name="right" class="wheel"/>
        <geom name="right_tire" class="wheel"/>
        <geom name="right_rim" class="visual" type="cylinder" size="0.06 0.02" zaxis="0 1 0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity name="left" class="wheel" joint="left"/>
    <velocity name="right" class="wheel" joint="right"/>
  </actuator>
</mujoco>
