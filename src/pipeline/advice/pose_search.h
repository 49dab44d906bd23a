#pragma once

#include "pipeline/advice/view_agreement.h"

namespace tsdf {

/// Options under which a dataset's views agree.
struct Cure {
  Message options;
  /// A sentence on other options that fit equally well, if there are any.
  Message alternative;
  Votes votes;
};

/// Tries each convention for poses, at every scale between them and the depths. Returns the
/// simplest one that fits well, and clearly better than the dataset does `as_read`.
std::optional<Cure> findCure(const ViewPairs& pairs, const Dataset& dataset, const Votes& as_read);

}  // namespace tsdf
