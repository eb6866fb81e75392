{% set count = channels.label|length %}
{% set places = block.places|length %}
{% set timebase = layout.timebase %}
{% set dt = "Elapsed" if layout.timed else "1.0" %}
{% set even = layout.evenly_timed %}
{% set columns = block.pins|map(attribute="column")|list %}
{% set bounds = columns|map(attribute="bounds")|list %}
{% set holds = columns|selectattr("hold")|list %}
{% set frozen = columns|selectattr("frozen")|list %}
{% set spikes = columns|selectattr("spike", "lt", 1e300)|list %}
{% set no_zero = bounds|selectattr("no_zero")|list %}
{% set origins = block.pins|selectattr("origin")|list %}
{% set stuck = scaling.stuck_after.any() %}
{% set modes = block.estimator.learned.modes %}
{% set unit = ", in " ~ block.target.unit if block.target.unit else "" %}
(* Soft sensor for {{ block.target.name|remark }}
   Written by softassay {{ block.sensor.result.version }}{{ " from simulated data" if block.sensor.result.simulated }}. Do not edit: fit and export again.

{% for note in notes %}
   {{ note|remark|wordwrap(100, wrapstring="\n   ", break_long_words=false) }}
{% endfor %}
*)
FUNCTION_BLOCK {{ block.name }}
{% include "declarations.st" %}

IF NewRow THEN
{% filter indent(4, true) %}
{% include "readings.st" %}
{% endfilter %}
END_IF;
{% if lab %}

{% include "lab.st" %}
{% endif %}

IF NewRow THEN
{% filter indent(4, true) %}
{% include "estimate.st" %}
{% endfilter %}
END_IF;
END_FUNCTION_BLOCK

