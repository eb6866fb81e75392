{% macro weighted(target, constant, columns, weights, explained=true) %}
{{ target }} := {{ constant|real }}
{%- for column, weight in zip(columns, weights) if weight and column in signals %}

    {{ weight|signed }} * {{ signals[column].code }}{{ " (* %s *)" % signals[column].meaning|remark if explained and signals[column].meaning }}
{%- endfor %};
{%- endmacro %}
{% macro transfer(name, x) %}
{% if name == "tanh" %}
1.0 - 2.0 / (1.0 + EXP(2.0 * LIMIT(-15.0, {{ x }}, 15.0)))
{%- elif name == "logistic" %}
1.0 / (1.0 + EXP(-LIMIT(-30.0, {{ x }}, 30.0)))
{%- elif name == "morlet" %}
COS({{ activations.MORLET_FREQUENCY|real }} * {{ x }}) * EXP(-0.5 * MIN({{ x }} * {{ x }}, 81.0))
{%- elif name == "mexican-hat" %}
(1.0 - {{ x }} * {{ x }}) * EXP(-0.5 * MIN({{ x }} * {{ x }}, 81.0))
{%- elif name == "gaussian" %}
EXP(-MIN({{ x }}, 60.0))
{%- else %}
{{ x }}
{%- endif %}
{% endmacro %}
{% set weights = block.model.weights %}
{% set halves = modes|map(attribute="interval.widths.1")|list %}
{% set extremes = block.estimator.extremes %}
{% set margin = status.FAR_OUT * (extremes[1] - extremes[0]) %}
{% if lab %}
(* ---- Age what is kept for the lab ---- *)
FOR k := 1 TO MIN(ticks, AWAITED) DO
    labHead := (labHead + 1) MOD AWAITED;
    rowKind[labHead] := 0;
END_FOR;
resultAge := MIN(resultAge + ticks, 1000000);
latestAge := MIN(latestAge + ticks, 1000000);

{% endif %}
(* ---- The model, in standard deviations of the target ---- *)
{% for signal in block.followed %}
rowSignal[labHead, {{ loop.index }}] := {{ signal.code }};
{% if loop.last %}
FOR i := 1 TO {{ loop.length }} DO
    change[i] := SEL(results > 0, 0.0, rowSignal[labHead, i] - atSample[i]);
END_FOR;
{% endif %}
{% endfor %}
{% for layer in block.model.layers %}
{% set net, hidden = layer.network, "hidden%d" % loop.index %}
(* Network {{ loop.index }}: {{ net.hidden }} {{ net.activation }} units *)
{% for unit in range(net.hidden) %}
{% set own = "%s[%d]" % (hidden, unit + 1) %}
{% if net.activation == "gaussian" %}
{{ own }} := {{ (0.5 / net.hidden_bias[unit] ** 2)|real }} * (
{% for column, centre in zip(layer.columns, net.hidden_weights.T[unit]) %}
    {{ "+" if not loop.first else " " }} EXPT(ABS({{ signals[column].code }} {{ (-centre)|signed }}), 2.0){{ ");" if loop.last }}
{% endfor %}
{% else %}
{{ weighted(own, net.hidden_bias[unit], layer.columns, net.hidden_weights.T[unit], loop.first) }}
{% endif %}
{% endfor %}
FOR i := 1 TO {{ net.hidden }} DO
    {{ hidden }}[i] := {{ transfer(net.activation, hidden ~ "[i]") }};
END_FOR;
{% if not layer.hidden_only %}
x := {{ net.output_bias|real }}
{%- for weight in net.output_weights %}

    {{ weight|signed }} * {{ hidden }}[{{ loop.index }}]
{%- endfor %};
x := {{ net.offset|real }} {{ net.scale|signed }} * ({{ transfer(net.output_activation, "x") }});
network{{ loop.index }} := LIMIT({{ net.limits[0]|real }}, x, {{ net.limits[1]|real }});
{% endif %}
{% endfor %}
{{ weighted("alone", weights[0, 0], range(weights|length), weights.T[0]) }}
{% if lab %}
{{ weighted("withLab", weights[0, 1], range(weights|length), weights.T[1]) }}

(* ---- As the last lab result ages, the estimate fades to that from the inputs alone ---- *)
x := MAX(DINT_TO_REAL(resultAge) - {{ (lab.usual_age / timebase.step)|real }}, 0.0) / {{ (lab.fade / timebase.step)|real }};
trust := SEL(results > 0, 0.0, EXP(-MIN(x, 30.0)));
x := SEL(results > 0, 0.0, DINT_TO_REAL(resultAge) {{ (-lab.due_age / timebase.step)|signed }}) / {{ (lab.interval / timebase.step)|real }};
stale := STALE_ERROR[1];
FOR k := 2 TO {{ estimates.STALE_BY|length }} DO
    total := LIMIT(0.0, (x - STALE_BY[k - 1]) / (STALE_BY[k] - STALE_BY[k - 1]), 1.0);
    stale := stale + total * (STALE_ERROR[k] - STALE_ERROR[k - 1]);
END_FOR;
stale := QUANTILE * stale;
widest := {{ ((halves|max) ** 2 + 1e-24)|real }};
total := alone + trust * widest / (widest + stale * stale) * (withLab + correction - alone);
width := SQRT(trust * trust * MIN({{ (halves[1] ** 2)|real }} + stale * stale, widest) + (1.0 - trust * trust) * widest);

rowModel[labHead] := withLab;
rowKind[labHead] := SEL(stopped, {{ "SEL(trust >= %s, 2, 3)" % learning.TRUSTED|real if block.estimator.members[-1].reads_lab else 3 }}, 1);
{% if block.horizon %}
rowUnbroken[labHead] := unbroken;
{% endif %}
{% else %}
total := alone;
width := {{ halves[0]|real }};
{% endif %}

(* ---- The variance to expect from readings that were lost or out of range ---- *)
{% for place, terms in doubts.items() %}
doubt[{{ place }}] := {% for weight, code in terms %}{{ " + " if not loop.first }}{{ weight|real }} * {{ code }}{% endfor %};
{% endfor %}
WarmingUp := unbroken < {{ block.estimator.warm_up }};
doubts := 0.0; unusable := 0; troubled := 0;
FOR i := 1 TO {{ places }} DO
    doubts := doubts + doubt[i];
    IF QUANTILE * SQRT(doubt[i]) > {{ estimates.NOTICEABLE|real }} * width AND NOT WarmingUp THEN
        Trouble[i] := MAX(Trouble[i], 1);
    END_IF;
    IF Trouble[i] > 0 THEN troubled := troubled + 1; END_IF;
    IF Trouble[i] >= 4 THEN unusable := unusable + 1; END_IF;
END_FOR;
{% if lab %}
(* An error that is mostly due to lost readings must not move the bias *)
IF 2 * unusable > {{ scaling.names|length }} THEN rowKind[labHead] := MIN(rowKind[labHead], 2); END_IF;
{% endif %}

(* ---- Outputs ---- *)
Valid := NOT stopped AND unusable < {{ scaling.names|length }};
IF Valid THEN
    width := TARGET_SPREAD * SQRT(width * width + QUANTILE * QUANTILE * doubts);
    Estimate := TARGET_CENTRE + TARGET_SPREAD * total;
{% if block.estimator.never_negative %}
    (* It is never negative{{ ", unless the lab says so" if lab }} *)
    x := {{ "SEL(lastResult < 0.0, 0.0, -1.0E30)" if lab else "0.0" }};
    Estimate := MAX(Estimate, x);
    Lower := MAX(Estimate - width, x);
{% else %}
    Lower := Estimate - width;
{% endif %}
    Upper := Estimate + width;
END_IF;
IF stopped OR 2 * unusable > {{ scaling.names|length }} OR (troubled > 0 AND SQRT(doubts) > {{ status.SERIOUS_DOUBT|real }}) THEN
    Status := 2;
ELSIF troubled > 0 OR WarmingUp OR Estimate < {{ (extremes[0] - margin)|real }} OR Estimate > {{ (extremes[1] + margin)|real }}
{{- " OR LabHeld" if lab }}
{{- "\n    OR trust < %s OR stale > %s" % (learning.TRUSTED|real, halves[1]|real) if lab and status.relies_on_lab(block.estimator) }} THEN
    Status := 1;
ELSE
    Status := 0;
END_IF;

