#pragma once

#include "pipeline/advice/view_agreement.h"

namespace tsdf {

/// If the photos of the pairs match each other clearly better with another focal length, says so
/// and gives the option. Otherwise it returns an empty message.
Message checkPhotoFit(const ViewPairs& pairs);

}  // namespace tsdf
