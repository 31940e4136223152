/* The few textbook statistics that the analysis needs. */
#pragma once

#include <stddef.h>

/* The value below which `share` of the values lie. Reorders them. 0 if there are none. */
double quantile(double *values, size_t count, double share);

#define MEDIAN 0.5
#define QUARTILE 0.25
#define TINY 1e-300 /* keeps a divisor above zero */

static inline double median(double *values, size_t count)
{
    return quantile(values, count, MEDIAN);
}

/* The standard deviation that the middle half of the values implies. Reorders them. */
double robust_deviation(double *values, size_t count);

/* The chance that Student's t with these degrees of freedom exceeds `t`. */
double student_tail(double t, size_t freedom);

/* How many standard errors a 95% interval reaches to each side. */
double student_95(size_t freedom);

/* The chance of at least `heads` in so many tosses of a fair coin. */
double coin_tail(size_t heads, size_t tosses);

struct line {
    double intercept, slope;
};

static inline double line_at(struct line line, double x)
{
    return line.intercept + line.slope * x;
}

struct line line_fit(const double *x, const double *y, size_t count);

/* Least squares of y on a constant, u and v. Without v (NULL), its coefficient is 0. */
struct plane {
    double constant, u, v;
    double squares; /* of the residuals */
    double spread;  /* the sum of squares of u around its mean */
};

struct plane plane_fit(const double *u, const double *v, const double *y, size_t count);

/* The correlation of each residual with the next, within 0 and 1. */
double serial_correlation(const double *residuals, size_t count);
