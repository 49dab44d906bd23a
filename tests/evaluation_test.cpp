// Scores as papers give them.

#include "analysis/evaluation.h"

#include "analysis/registration.h"
#include "analysis/surface_samples.h"
#include "io/mesh/mesh_writer.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

Mesh squareAt(double z_m, double side_m = 1) {
  Mesh mesh;
  for (int i = 0; i < 4; ++i)
    mesh.vertices.push_back({{i % 2 * side_m, i < 2 ? 0 : side_m, z_m}, {}, 0});
  mesh.triangles = {{{0, 1, 2}}, {{2, 1, 3}}};
  return mesh;
}

TEST(Scores, EachThresholdGetsItsOwnAndNormalsTheirCosine) {
  Mesh tilted = squareAt(0);
  for (const size_t i : {1, 3}) tilted.vertices[i].position_m.z = 0.1;
  const Evaluation result = evaluateMesh(tilted, squareAt(0), {{0.02, 0.05}, 20000});
  EXPECT_NEAR(result.scores.at(0).precision, 0.2, 0.01);
  EXPECT_NEAR(result.scores.at(1).precision, 0.5, 0.01);
  EXPECT_NEAR(result.normal_consistency.value_or(0), 1 / std::sqrt(1.01), 1e-6);
}

TEST(Scores, TheDefaultThresholdFollowsTheWidthOfTheReference) {
  const auto threshold_for = [](Mesh scene, Double3 stretch) {
    for (Vertex& vertex : scene.vertices) {
      const auto [x, y, z] = vertex.position_m;
      vertex.position_m = {x * stretch.x, y * stretch.y, z * stretch.z};
    }
    Mesh part = squareAt(0);
    return evaluateMesh(part, scene, {.samples = 100}).scores.at(0).threshold_m;
  };
  const Mesh room = furnishedRoom().surface();
  EXPECT_EQ(threshold_for(room, {1, 1, 1}), 0.02);
  EXPECT_EQ(threshold_for(room, {50, 1, 1}), 0.02);
  EXPECT_EQ(threshold_for(room, {0.1, 0.1, 0.1}), 0.002);
  EXPECT_EQ(threshold_for(street().surface(), {1, 1, 1}), 0.1);
}

TEST(Scores, BetweenRandomSamplesEvenTheTruthIsHalfASpacingAway) {
  Mesh square = squareAt(0);
  // The mean distance to the nearest of n random points in a unit square is 1 / (2 sqrt(n)).
  EXPECT_NEAR(
      evaluateMesh(square, squareAt(0), {.samples = 40000, .distances = DistanceRule::kReplica})
          .chamfer_m,
      0.0025, 0.00005);
  EXPECT_LT(evaluateMesh(square, squareAt(0), {.samples = 1000}).chamfer_m, 1e-12);
}

TEST(Scores, ScanNetsRuleTakesTheMeansOfVerticesInCells) {
  Mesh cloud;
  for (const double x_m : {0.0, 0.008, 0.012, 1.0}) cloud.vertices.push_back({{x_m, 0, 0}, {}, 0});
  const Mesh means = meansOfCells(cloud, 0.02);
  ASSERT_EQ(means.vertices.size(), 3U);
  EXPECT_NEAR(means.vertices[0].position_m.x, 0.004, 1e-12);
}

TEST(Scores, AlignmentUndoesAnyPoseAndScale) {
  const Mesh truth = furnishedRoom().surface();
  Random random(3);
  for (const double scale : {1.0, 0.04, 1000.0}) {
    Pose motion = randomPose(random, 20);
    motion.rotation = motion.rotation * scale;
    Mesh mesh = truth;
    moveMesh(motion, mesh);
    std::string warning;
    Observer observer;
    observer.warn = [&](const Message& message) { warning = message.text(asField); };
    evaluateMesh(mesh, truth, {.samples = 500}, {}, observer);
    EXPECT_TRUE(mentions(warning, {"near zero", "align"}));
    const Evaluation result = evaluateMesh(
        mesh, truth,
        {.samples = 2000, .align = scale == 1 ? Registration::kRigid : Registration::kSimilar});
    EXPECT_LT(result.chamfer_m, 1e-4) << scale;
    EXPECT_NEAR(result.scale * scale, 1, 1e-4);
  }
}

TEST(Scores, CullingBothSidesForgivesWhatNoFrameSaw) {
  const Scratch scratch;
  writeShots(scratch / "wall", listOf(wallShot()));
  Mesh guessed = squareAt(1, 0.3);
  const Mesh truth = guessed;
  appendPart(guessed, squareAt(2, 0.3));
  guessed.triangles[2] = {{4, 5, 6}};
  guessed.triangles[3] = {{6, 5, 7}};
  (void)writeMesh(scratch / "guessed.obj", guessed, {false, 1});
  (void)writeMesh(scratch / "truth.obj", truth, {false, 1});
  const auto precision = [&](const char* sides) {
    return run("evaluate", scratch / "guessed.obj", "--reference", scratch / "truth.obj",
               "--visible-from", scratch / "wall", "--cull", sides, "--samples", 2000,
               "--threshold", "0.02,0.05", "--json")
        .number("precision");
  };
  EXPECT_NEAR(precision("reference"), 0.5, 0.01);
  EXPECT_EQ(precision("both"), 1);
}

}  // namespace
}  // namespace tsdf
