#include "pipeline/demo/room.h"

#include <numbers>

#include "base/parallel.h"
#include "pipeline/demo/depth_camera.h"
#include "pipeline/demo/patterns.h"

namespace tsdf {
namespace {

using enum Shape::Kind;

constexpr Rgba kWood = makeRgba(176, 124, 76);

void addWalls(Scene& room) {
  constexpr Rgba kPlaster = makeRgba(236, 230, 216);
  room.add({kBox, {0, 0, -0.1}, {2.4, 2.0, 0.1}, makeRgba(214, 186, 146), 0, 0, floorboards});
  for (const double side : {-1.0, 1.0}) {
    room.add({kBox, {side * 2.3, 0, 1.1}, {0.1, 2.0, 1.1}, kPlaster});
    room.add(
        {kBox, {0, side * 1.9, 1.1}, {2.2, 0.1, 1.1}, makeRgba(206, 222, 226), 0, 0, wallpaper});
  }
  room.add(
      {kBox, {-0.5, 1.785, 1.45}, {0.55, 0.015, 0.33}, makeRgba(232, 150, 70), 0, 0, landscape});
  room.add({kBox, {-2.185, -0.5, 1.4}, {0.015, 0.3, 0.4}, makeRgba(70, 130, 150), 0, 0, poster});
}

void addSofa(Scene& room) {
  constexpr Rgba kCloth = makeRgba(66, 108, 160);
  room.add({kBox, {-0.5, 1.33, 0.21}, {0.9, 0.42, 0.21}, kCloth, 0, 0, plaid});
  room.add({kBox, {-0.5, 1.66, 0.62}, {0.9, 0.12, 0.24}, kCloth, 0, 0, plaid});
  for (const double side : {-1.0, 1.0}) {
    room.add({kBox, {-0.5 + side * 0.98, 1.34, 0.31}, {0.09, 0.44, 0.31}, kCloth, 0, 0, plaid});
    room.add({kBall,
              {-0.5 + side * 0.58, 1.45, 0.58},
              {0.22, 0.1, 0.19},
              makeRgba(238, 200, 96),
              side * -0.3});
  }
}

void addTable(Scene& room) {
  room.add({kCylinder, {-0.3, 0, 0.006}, {1.0, 0.75, 0.006}, makeRgba(170, 76, 70), 0, 0, rug});
  room.add({kBox, {-0.3, 0.05, 0.46}, {0.5, 0.3, 0.035}, kWood, 0, 0, woodGrain});
  for (const double x : {-0.72, 0.12}) {
    for (const double y : {-0.17, 0.27})
      room.add({kCylinder, {x, y, 0.215}, {0.035, 0.035, 0.215}, kWood});
  }
  room.add({kBall, {-0.5, 0.08, 0.58}, {0.1, 0.1, 0.09}, makeRgba(60, 160, 150)});
  room.add({kCylinder, {-0.5, 0.08, 0.7}, {0.04, 0.04, 0.07}, makeRgba(60, 160, 150)});
  room.add({kBox, {-0.08, 0, 0.52}, {0.13, 0.09, 0.025}, makeRgba(240, 240, 230), 0.4});
}

void addShelves(Scene& room) {
  room.add({kBox, {2.0, 0.3, 0.35}, {0.2, 0.7, 0.35}, kWood, 0, 0, woodGrain});
  const Rgba covers[] = {makeRgba(190, 70, 60), makeRgba(230, 190, 80), makeRgba(70, 120, 90),
                         makeRgba(80, 90, 150)};
  for (int book = 0; book < 7; ++book) {
    const double half_height_m = 0.11 + 0.017 * (book * 5 % 4);
    room.add({kBox,
              {2.06, 0.88 - 0.08 * book, 0.7 + half_height_m},
              {0.1, 0.04, half_height_m},
              covers[book % 4],
              0,
              0,
              bookSpine});
  }
  room.add({kBall, {2.0, -0.12, 0.85}, {0.15, 0.15, 0.15}, makeRgba(90, 150, 210), 0, 0.09});
}

void addCorners(Scene& room) {
  constexpr Rgba kMetal = makeRgba(90, 90, 96);
  room.add({kCylinder, {1.1, 1.45, 0.02}, {0.17, 0.17, 0.02}, kMetal});
  room.add({kCylinder, {1.1, 1.45, 0.65}, {0.03, 0.03, 0.65}, kMetal});
  room.add({kCylinder, {1.1, 1.45, 1.42}, {0.2, 0.2, 0.15}, makeRgba(252, 236, 190)});
  room.add({kCylinder, {-1.85, 0.55, 0.17}, {0.17, 0.17, 0.17}, makeRgba(186, 104, 72)});
  room.add({kBall, {-1.85, 0.55, 0.62}, {0.25, 0.25, 0.32}, makeRgba(72, 140, 74)});
  room.add({kBall, {-1.8, 0.5, 0.98}, {0.16, 0.16, 0.2}, makeRgba(92, 160, 84)});
  room.add({kCylinder, {0.6, -0.2, 0.17}, {0.22, 0.22, 0.17}, makeRgba(226, 170, 70)});
  room.add({kBall, {-0.6, -0.65, 0.17}, {0.16, 0.16, 0.16}, makeRgba(214, 84, 76), 0, 0.13});
}

/// The camera circles the room twice, looking across it: down at the furniture, then up at walls.
Pose cameraAt(double share_of_walk) {
  const double angle = 4 * std::numbers::pi * share_of_walk;
  const Double3 outward{std::cos(angle), std::sin(angle), 0};
  const Double3 eye_m{1.45 * outward.x, 1.15 * outward.y - 0.2, 1.55 + 0.15 * std::sin(3 * angle)};
  const Double3 sideways = Double3{-outward.y, outward.x, 0} * (0.5 * std::sin(5 * angle));
  return lookAt(eye_m, outward * -0.7 + sideways + Double3{0, 0, -0.5 + 1.9 * share_of_walk},
                {0, 0, 1});
}

}  // namespace

Scene furnishedRoom() {
  Scene room;
  for (const auto add : {addWalls, addSofa, addTable, addShelves, addCorners}) add(room);
  return room;
}

void writeRoomDataset(const Path& folder, size_t frames, int image_width) {
  const Scene room = furnishedRoom();
  const int height = image_width * 3 / 4;
  const double focal = 0.75 * image_width;
  const Camera camera{
      {focal, focal, (image_width - 1) / 2.0, (height - 1) / 2.0}, image_width, height};
  parallelForWithOrderedErrors(frames, [&](size_t i) {
    const Pose pose = cameraAt(static_cast<double>(i) / static_cast<double>(frames));
    writeShot(folder, i, takeShot(room, camera, pose, i));
  });
}

}  // namespace tsdf
