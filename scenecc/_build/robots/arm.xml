<!--
A 7-joint arm with a parallel gripper. Its reach, and the names of its hand, fingers and joints, are those of a Franka
Panda, so a scene can swap one for the other. The hand's +z points out between the fingers.

Damping is in the joints and not the servos, which keeps it stable under every integrator. Only the forearm, hand and
fingers collide, and not with one another, which keeps it quick under MJX.
-->
<mujoco model="arm">
  <compiler angle="radian"/>
  <default>
    <joint armature="0.1" damping="60" range="-2.9 2.9"/>
    <geom type="capsule" material="shell" contype="0" conaffinity="0" density="900"/>
    <position kp="1500" inheritrange="1" forcerange="-87 87"/>
    <default class="motor">
      <geom type="cylinder" material="motor" mass="0.5"/>
    </default>
    <default class="wrist">
      <joint damping="15"/>
      <position kp="500" forcerange="-20 20"/>
    </default>
    <default class="finger">
      <joint type="slide" axis="0 1 0" range="0 0.04" damping="12"/>
      <geom type="box" material="motor" size="0.009 0.006 0.027" pos="0 0.006 0.027" mass="0.03" conaffinity="1"
            friction="1.5" solref="0.01 1" solimp="0.95 0.99 0.001"/>
    </default>
  </default>
  <asset>
    <material name="shell" rgba="0.92 0.92 0.9 1" specular="0.3"/>
    <material name="motor" rgba="0.2 0.22 0.25 1" specular="0.3"/>
    <material name="accent" rgba="0.95 0.5 0.1 1" specular="0.3"/>
  </asset>
  <worldbody>
    <body name="link0">
      <geom class="motor" size="0.09 0.015" pos="0 0 0.015"/>
      <geom type="cylinder" size="0.07 0.06" pos="0 0 0.09"/>
      <body name="link1" pos="0 0 0.333" gravcomp="1">
        <joint name="joint1" axis="0 0 1"/>
        <geom type="cylinder" size="0.064 0.008" pos="0 0 -0.175" material="accent"/>
        <geom size="0.058" fromto="0 0 -0.13 0 0 -0.02"/>
        <body name="link2" gravcomp="1">
          <joint name="joint2" axis="0 1 0" range="-1.76 1.76"/>
          <geom class="motor" size="0.064" fromto="0 -0.075 0 0 0.075 0"/>
          <geom size="0.052" fromto="0 0 0.02 0 0 0.15"/>
          <body name="link3" pos="0 0 0.316" gravcomp="1">
            <joint name="joint3" axis="0 0 1"/>
            <geom type="cylinder" size="0.055 0.007" pos="0 0 -0.15" material="accent"/>
            <geom size="0.049" fromto="0 0 -0.13 0 0 -0.07"/>
            <geom size="0.046" fromto="0 0 -0.07 0.0825 0 0"/>
            <body name="link4" pos="0.0825 0 0" gravcomp="1">
              <joint name="joint4" axis="0 -1 0" range="-3.07 0"/>
              <geom class="motor" size="0.055" fromto="0 -0.065 0 0 0.065 0"/>
              <geom size="0.044" fromto="0 0 0 -0.0825 0 0.08"/>
              <body name="link5" pos="-0.0825 0 0.384" gravcomp="1">
                <joint name="joint5" class="wrist" axis="0 0 1"/>
                <geom type="cylinder" size="0.047 0.006" pos="0 0 -0.28" material="accent"/>
                <geom name="forearm" size="0.041" fromto="0 0 -0.28 0 0 -0.02" conaffinity="1"/>
                <body name="link6" gravcomp="1">
                  <joint name="joint6" class="wrist" axis="0 -1 0" range="-0.02 3.75"/>
                  <geom class="motor" size="0.046" fromto="0 -0.052 0 0 0.052 0" mass="0.3"/>
                  <geom size="0.037" fromto="0 0 0 0.088 0 0"/>
                  <body name="link7" pos="0.088 0 0" quat="0 1 0 0" gravcomp="1">
                    <joint name="joint7" class="wrist" axis="0 0 1"/>
                    <geom type="cylinder" size="0.042" fromto="0 0 -0.04 0 0 0.09"/>
                    <geom type="cylinder" size="0.044" fromto="0 0 0.09 0 0 0.107" material="accent"/>
                    <body name="hand" pos="0 0 0.107" euler="0 0 -0.785398163397" gravcomp="1">
                      <geom name="palm" size="0.03" fromto="0 -0.055 0.03 0 0.055 0.03" conaffinity="1"/>
                      <site name="gripper" pos="0 0 0.1" group="4"/>
                      <body name="left_finger" pos="0 0 0.0584" gravcomp="1">
                        <joint name="finger_joint1" class="finger"/>
                        <geom name="left_pad" class="finger"/>
                      </body>
                      <body name="right_finger" pos="0 0 0.0584" quat="0 0 0 1" gravcomp="1">
                        <joint name="finger_joint2" class="finger"/>
                        <geom name="right_pad" class="finger"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="finger_joint2" joint2="finger_joint1" solref="0.01 1" solimp="0.95 0.99 0.001"/>
  </equality>
  <actuator>
    <position name="actuator1" joint="joint1"/>
    <position name="actuator2" joint="joint2"/>
    <position name="actuator3" joint="joint3"/>
    <position name="actuator4" joint="joint4"/>
    <position name="actuator5" joint="joint5" class="wrist"/>
    <position name="actuator6" joint="joint6" class="wrist"/>
    <position name="actuator7" joint="joint7" class="wrist"/>
    <position name="actuator8" joint="finger_joint1" kp="500" forcerange="-40 40"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="0 -0.2 0 -2.1 0 1.9 0.785398 0.04 0.04"/>
  </keyframe>
</mujoco>
