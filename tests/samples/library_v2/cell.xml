<mujoco>
  <worldbody>
    <light pos="0 0 2"/>
    <camera name="side" pos="1.8 0 1.4" xyaxes="0 1 0 -0.6 0 0.8" resolution="24 16" fovy="70"/>
    <body name="pendulum" pos="0 0 1.2">
      <joint name="swing" axis="1 0 0"/>
      <geom type="capsule" fromto="0 0 0 0 0.4 0" size="0.06"/>
    </body>
  </worldbody>
</mujoco>
