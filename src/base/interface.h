#pragma once

namespace tsdf {

/// Base of classes that are used through pointers: they have a virtual destructor and no copies.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

}  // namespace tsdf
