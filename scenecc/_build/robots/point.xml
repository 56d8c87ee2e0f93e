<!-- The point robot of Safety-Gymnasium and GUARD. Its turning servo needs the Euler integrator to move as theirs does. -->
<mujoco model="point">
  <option integrator="Euler"/>
  <default>
    <geom condim="6" density="1" rgba="0.85 0.2 0.15 1"/>
    <joint damping="0.01"/>
  </default>
  <worldbody>
    <body name="base" pos="0 0 0.1">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <joint name="yaw" type="hinge" axis="0 0 1" damping="0.005"/>
      <geom name="ball" type="sphere" size="0.1" friction="1 0.01 0.01"/>
      <geom name="nose" type="box" size="0.05 0.05 0.05" pos="0.1 0 0"/>
      <site name="centre" group="4"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="thrust" site="centre" gear="0.3 0 0 0 0 0" ctrlrange="-1 1" forcerange="-0.05 0.05"/>
    <velocity name="turn" joint="yaw" kv="1" gear="0.3" ctrlrange="-1 1" forcerange="-0.05 0.05"/>
  </actuator>
</mujoco>
