<mujoco model="MuJoCo Model">
  <compiler angle="radian">
    <lengthrange mode="none"/>
  </compiler>

  <size nuserdata="15"/>

  <default>
    <default class="rover/main">
      <joint damping="0.01"/>
      <geom condim="6" rgba="0.85 0.2 0.15 1" density="1"/>
    </default>
  </default>

  <asset>
    <texture type="2d" name="clutter.texture0" file="assets/b31f0dd3be6491c8043d.png"/>
    <texture type="2d" name="clutter.texture1" file="assets/2282d51319f5de956a9a.png"/>
    <material name="matte" specular="0.1" shininess="0.3" rgba="0.5 0.5 0.5 1"/>
    <material name="room/room0.0" specular="0.1" shininess="0.3"/>
    <material name="clutter.texture0" texture="clutter.texture0" texrepeat="5 5" texuniform="true" specular="0.1" shininess="0.3" rgba="0.5 0.5 0.5 1"/>
    <material name="clutter.texture1" texture="clutter.texture1" texrepeat="5 5" texuniform="true" specular="0.1" shininess="0.3" rgba="0.5 0.5 0.5 1"/>
    <mesh name="room/room0.0" file="assets/c8a79a14c56cba97e8b0.msh" inertia="shell"/>
  </asset>

  <worldbody>
    <camera name="side" quat="0.6324555320336759 0.31622776601683794 0.31622776601683794 0.6324555320336759" resolution="24 16" pos="1.8 0 1.4" fovy="70"/>
    <light pos="0 0 2"/>
    <body name="pendulum" pos="0 0 1.2">
      <inertial pos="0 0.2 0" quat="0.7071067811865476 0.7071067811865475 0 -0" mass="5.428672105403162" diaginertia="0.11002711986073233 0.11002711986073233 0.009445889463401504"/>
      <joint name="swing" axis="1 0 0"/>
      <geom name="geom0" size="0.06 0.2" pos="0 0.2 0" quat="0.7071067811865476 0.7071067811865475 0 -0" type="capsule"/>
    </body>
    <body name="room">
      <geom name="room/room0.0" type="mesh" contype="0" conaffinity="0" group="2" castshadow="false" mass="0" material="room/room0.0" mesh="room/room0.0"/>
      <geom name="room/room0.box0" size="2.50005 2 0.06" pos="5e-05 0 -0.06" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box1" size="2.40005 0.04 1.25" pos="0.07395 -2 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box2" size="0.087 0.04 1.25" pos="-2.413 -1.963 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box3" size="0.04 1.90005 1.25" pos="-2.5 -0.02605 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box4" size="0.087 0.06305 1.25" pos="-2.413 1.93695 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box5" size="2.40005 0.04 1.25" pos="0.07395 2 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box6" size="0.04 0.04 1.25" pos="2.487 -1.963 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box7" size="0.04005 1.90005 1.25" pos="2.50005 -0.02605 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
      <geom name="room/room0.box8" size="0.04 0.06305 1.25" pos="2.487 1.93695 1.25" type="box" group="3" rgba="0.95 0.55 0.15 1" mass="0"/>
    </body>
    <body name="rover" pos="-1.9181519156339273 -0.18651066431180663 0.0010000000474974513" mocap="true">
      <frame>
        <frame>
          <body name="rover/base" pos="0 0 0.1">
            <inertial pos="0.01927231513576232 0 0" quat="0.5000000000000007 0.5000000000000007 0.5000000000000007 0.5000000000000007" mass="0.005188790204786391" diaginertia="2.6494595972236013e-05 2.6494595972236013e-05 1.8421827485812238e-05"/>
            <joint name="rover/x" type="slide" damping="0.01" axis="1 0 0"/>
            <joint name="rover/y" type="slide" damping="0.01" axis="0 1 0"/>
            <joint name="rover/yaw" damping="0.005"/>
            <geom name="rover/ball" size="0.1" condim="6" friction="1 0.01 0.01" rgba="0.85 0.2 0.15 1" density="1"/>
            <geom name="rover/nose" size="0.05 0.05 0.05" pos="0.1 0 0" type="box" condim="6" rgba="0.85 0.2 0.15 1" density="1"/>
            <site name="rover/centre" group="4"/>
          </body>
        </frame>
      </frame>
    </body>
    <body name="goal" pos="1.3855743412058876 -0.3715487072868322 0" mocap="true">
      <geom name="goal/shape" size="0.3 0.01" pos="0 0 0.01" type="cylinder" contype="0" conaffinity="0" rgba="0.2 0.8 0.3 1" density="0" material="matte"/>
    </body>
    <body name="clutter/0" pos="0.6503088414392137 0.7860582893058421 0.20000000298023224">
      <inertial pos="0 0 0" mass="64" diaginertia="1.7066666667 1.7066666667 1.7066666667"/>
      <freejoint name="clutter/0" align="false"/>
      <geom name="clutter/0/option0.shape" size="0.2 0.2 0.2" type="box" contype="0" conaffinity="0" group="2" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/0/option1.shape.bottom" size="0.25 0.2 0.015" pos="0 0 -0.135" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/0/option1.shape.wall0" size="0.015 0.2 0.135" pos="-0.235 0 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/0/option1.shape.wall1" size="0.22 0.015 0.135" pos="0 -0.185 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/0/option1.shape.wall2" size="0.015 0.2 0.135" pos="0.235 0 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/0/option1.shape.wall3" size="0.22 0.015 0.135" pos="0 0.185 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/0/collider0" size="0.2 0.2 0.2" type="box" group="3" density="0"/>
      <geom name="clutter/0/collider1" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/0/collider2" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/0/collider3" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/0/collider4" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
    </body>
    <body name="clutter/1" pos="1.6470488481250687 1.127530394061754 0.20000000298023224">
      <inertial pos="0 0 0" mass="64" diaginertia="1.7066666667 1.7066666667 1.7066666667"/>
      <freejoint name="clutter/1" align="false"/>
      <geom name="clutter/1/option0.shape" size="0.2 0.2 0.2" type="box" contype="0" conaffinity="0" group="2" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/1/option1.shape.bottom" size="0.25 0.2 0.015" pos="0 0 -0.135" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/1/option1.shape.wall0" size="0.015 0.2 0.135" pos="-0.235 0 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/1/option1.shape.wall1" size="0.22 0.015 0.135" pos="0 -0.185 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/1/option1.shape.wall2" size="0.015 0.2 0.135" pos="0.235 0 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/1/option1.shape.wall3" size="0.22 0.015 0.135" pos="0 0.185 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/1/collider0" size="0.2 0.2 0.2" type="box" group="3" density="0"/>
      <geom name="clutter/1/collider1" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/1/collider2" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/1/collider3" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/1/collider4" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
    </body>
    <body name="clutter/2" pos="-0.5750981590401993 -1.1834549100968244 0.20000000298023224">
      <inertial pos="0 0 0" mass="64" diaginertia="1.7066666667 1.7066666667 1.7066666667"/>
      <freejoint name="clutter/2" align="false"/>
      <geom name="clutter/2/option0.shape" size="0.2 0.2 0.2" type="box" contype="0" conaffinity="0" group="2" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/2/option1.shape.bottom" size="0.25 0.2 0.015" pos="0 0 -0.135" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/2/option1.shape.wall0" size="0.015 0.2 0.135" pos="-0.235 0 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/2/option1.shape.wall1" size="0.22 0.015 0.135" pos="0 -0.185 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/2/option1.shape.wall2" size="0.015 0.2 0.135" pos="0.235 0 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/2/option1.shape.wall3" size="0.22 0.015 0.135" pos="0 0.185 0.015" type="box" contype="0" conaffinity="0" group="4" rgba="1 1 1 1" density="0" material="clutter.texture0"/>
      <geom name="clutter/2/collider0" size="0.2 0.2 0.2" type="box" group="3" density="0"/>
      <geom name="clutter/2/collider1" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/2/collider2" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/2/collider3" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
      <geom name="clutter/2/collider4" size="0.0005 0.0005 0.0005" type="box" group="3" density="0"/>
    </body>
  </worldbody>

  <actuator>
    <general name="rover/thrust" site="rover/centre" ctrlrange="-1 1" forcerange="-0.05 0.05" gear="0.3"/>
    <general name="rover/turn" joint="rover/yaw" ctrlrange="-1 1" forcerange="-0.05 0.05" gear="0.3" input="vel" biastype="affine" biasprm="0 0 -1"/>
  </actuator>

  <keyframe>
    <key name="initial" qpos="0 0 0 0 0.650308841439 0.786058289306 0.20000000298 1 0 0 0 1.647048848125 1.127530394062 0.20000000298 1 0 0 0 -0.57509815904 -1.183454910097 0.20000000298 1 0 0 0" qvel="0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0" mpos="-1.918151915634 -0.186510664312 0.001000000047 1.385574341206 -0.371548707287 0" mquat="1 0 0 0 1 0 0 0" ctrl="0 0"/>
  </keyframe>
</mujoco>
