#pragma once

// The constants of tracking and refining. Lengths are in units of a frame's typical depth, so that
// a figurine and a street need the same ones.

#include <cstddef>

namespace tsdf {

/// What differs between depth images and scans.
struct SensorConstants {
  /// A point's noise is `floor + growth * distance^2`. It includes the sensor's distortion.
  float noise_floor;
  float noise_growth;
  /// Two frames show the same surface where they are within `floor + growth * distance^2`.
  float tolerance_floor;
  float tolerance_growth;
  /// Readings beyond this are left out. In a tunnel, a scan's few far ones hold it along the way.
  double reach;
  /// The most conflict of a fit that is believed where it was expected, and of one that is believed
  /// anywhere.
  double plausible_conflict;
  double sure_conflict;
  /// Loops are looked for at key frames, which lie this far apart.
  double key_spacing;
  /// Views this near share enough for the joint solve. A scanner's far partners fix its angles
  /// best.
  double partner_reach;
};

struct SlamConstants {
  SensorConstants image{.noise_floor = 0.0012F,
                        .noise_growth = 0.008F,
                        .tolerance_floor = 0.015F,
                        .tolerance_growth = 0.012F,
                        .reach = 6,
                        .plausible_conflict = 0.12,
                        .sure_conflict = 0.04,
                        .key_spacing = 0.15,
                        .partner_reach = 0.7};
  SensorConstants scan{.noise_floor = 0.002F,
                       .noise_growth = 0.0003F,
                       .tolerance_floor = 0.015F,
                       .tolerance_growth = 0.0006F,
                       .reach = 30,
                       .plausible_conflict = 0.7,
                       .sure_conflict = 0.5,
                       .key_spacing = 0.3,
                       .partner_reach = 2};

  // Frames.

  /// An image is shrunk to about so many points, and a scan to one in each cell of this size.
  double image_points = 128 * 96;
  double scan_cell = 1.0 / 28;
  /// Neighbouring readings of one surface differ by less than this share of their depth.
  float smooth_share = 0.04F;
  size_t contour_points = 192;
  /// A frame with fewer points is empty.
  size_t least_points = 100;
  /// A scanner's nearer returns are of what carries it.
  double scan_blind = 0.15;

  // Features.

  /// The longer side of the first level of a photo's pyramid is about this many pixels.
  int photo_side = 640;
  int pyramid_levels = 4;
  size_t features = 700;
  /// A corner's gradients are at least this many grey levels a pixel, in both directions.
  float least_corner = 0.5F;
  /// Of a descriptor's 256 bits, so many may differ.
  int most_bits_off = 64;
  /// A match has at most this share of the next best one's differing bits (Lowe 2004).
  double match_ratio = 0.85;
  /// Once a pose is nearly known, matches are looked for within this angle of it.
  float match_window_rad = 0.04F;
  int ransac_trials = 300;
  /// Fewer features than this, or a smaller share of the matches, agree by chance.
  size_t least_inliers = 6;
  double least_inlier_share = 0.3;
  /// The photos are not used if they contradict the depth in this share of the steps.
  double most_contradicting = 0.35;

  // Aligning two frames.

  /// ICP starts on few points, with a robust kernel this wide, and halves that until only the noise
  /// is left. It then goes on with more points.
  double first_width = 0.08;
  size_t coarse_samples = 350;
  size_t fine_samples = 1200;
  /// A point that is off by so many times its noise has a quarter of its weight.
  float kernel_noises = 1.4F;
  /// A wide search starts ICP this far to each side of its guess.
  double search_shift = 0.2;
  double search_turn_rad = 0.3;
  /// Neighbours err together, so two whole frames count as only so many points and features, and a
  /// point of a contour as this share of one.
  double independent_points = 300;
  double independent_features = 50;
  double contour_worth = 0.5;
  /// A surface that holds a direction by less than this share of its points leaves it free. Such
  /// weak patterns move with the sensor, as a LiDAR's rings and a camera's ripple do.
  double least_stiffness = 0.0015;
  /// An edge that is less certain than this in some direction slides.
  double most_slack = 0.02;
  /// A direction that nothing holds is taken to be this uncertain.
  double free_slack = 0.5;

  // Believing a fit.

  size_t judged_samples = 500;
  double least_overlap = 0.12;
  /// A fit far from the expected one needs this much overlap, or so many features.
  double sure_overlap = 0.4;
  size_t sure_inliers = 12;
  /// The least correlation of the two photos' greys.
  double plausible_likeness = 0.2;
  double sure_likeness = 0.5;
  /// A fit within this distance of the last motion is an expected one.
  double surprise = 0.25;

  // Things that move.

  /// They fill between these shares of a view. Less is taken for noise, and more for a wrong pose.
  double least_moving = 0.03;
  double most_moving = 0.4;
  /// A point has moved if another frame saw at least this far behind it.
  float mover_gap = 0.08F;
  /// They have led a pose if the background is this much tighter when it is aligned alone.
  double background_gain = 0.03;
  /// A frame whose background is less tight than this is no witness.
  double least_tightness = 0.4;

  // The whole path.

  /// A frame is linked to others up to so far back, which reaches over a few bad ones.
  size_t frames_back = 4;
  /// So many sliding steps in a row are filled in from the motion around them. Each may be off by
  /// this share of its length.
  size_t most_bridged = 4;
  double slide_share = 0.5;
  /// A stretch that slides for so many frames is kept if both its ends lie in one part.
  size_t most_interpolated = 12;
  /// Besides the nearest place, a key frame is tried against so many that look like it.
  size_t loop_candidates = 3;
  /// The two must be so many key frames apart along the path, and their views this near.
  double least_keys_apart = 6;
  double loop_reach = 0.6;
  /// Two loops whose ends are this near along the path are of one revisit.
  double revisit_length = 1;
  /// Even a short way may seem this far off, since the loop's own fit errs too.
  double least_drift = 0.08;
  /// A loop is believed within this share of the way between its ends. Up to the second share, the
  /// frames around them must confirm it.
  double usual_drift = 0.03;
  double most_drift = 0.1;
  /// An edge that is this far off once the graph is solved is a wrong one.
  double most_edge_error = 0.06;
  /// The joint solve gives each frame so many partners. It chooses them
  /// twice, and takes so many steps with each choice.
  size_t partners = 6;
  int joint_steps = 3;
  size_t joint_samples = 1500;

  // Refining.

  /// A given step counts as so many times as uncertain as the frames show such steps to be.
  double given_slack = 3;
  /// Given poses stay unless refining raises the frames' closeness by this share, or that of one
  /// frame by the second.
  double least_gain = 0.01;
  double least_frame_gain = 0.25;
  /// Depths are taken for a network's if their scale mostly jumps by this share from frame to
  /// frame.
  double least_scale_jitter = 0.008;
  /// One that runs over windows of frames leaps by more, in a small share of the steps.
  double least_scale_leap = 0.03;
  double least_leap_share = 0.035;

  // Live tracking.

  /// It keeps so many key frames, this far apart, and aligns each frame to so many of them.
  size_t live_keys = 120;
  double live_key_spacing = 0.15;
  size_t live_targets = 3;
};

inline constexpr SlamConstants kSlam;

}  // namespace tsdf
