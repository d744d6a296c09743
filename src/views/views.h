/* SPDX-License-Identifier: MIT */
/* The descriptors of all the views, as account/views.h lists them. */
#pragma once

#include "records/view.h"

#define DECLARE_VIEW(ID, name) extern const struct view name##_view;
FOR_EACH_VIEW(DECLARE_VIEW)
